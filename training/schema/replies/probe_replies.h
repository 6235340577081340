// The replies of `reins score`, `rescore` and `generate`, each of which prints one per line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/replies/reply.h"

namespace reins {

// A reward is empty if it did not apply, or failed.
struct ScoreReply {
    std::optional<double> reward;
    ByName<std::optional<double>> rewards;
    int64_t truncated = 0;  // how many of the rewards' inputs were truncated
    Json columns;           // the fields that the rewards added, as "<reward>/<field>"
};
REINS_REPLY(ScoreReply);

// The Json members are copied from the stored record, which another trainer may have written.
struct RescoredSample {
    std::string id;
    int step = 0;
    Json split;
    Json old_reward;
    std::optional<double> reward;
    Json old_rewards;
    ByName<std::optional<double>> rewards;
    Json prompt;
    Json response;
    int64_t total = 0;  // how many samples the command rescores
};
REINS_REPLY(RescoredSample);

struct GeneratedTurn {
    std::string prompt;  // as the model saw it
    std::string response;
    std::string finish;
    std::optional<double> kl;
    std::vector<std::string> token_texts;
    Json tokens;  // as in a sample record
    // Of an episode in the run's environment, both as in a sample record. Null otherwise.
    Json turns;
    Json turn_stats;
    std::optional<double> environment_reward;
    std::string failure;  // why the episode, or its environment's reward, failed
};

struct GeneratedResponse {
    GeneratedTurn first_pass;
    std::optional<GeneratedTurn> second_pass;
};

struct GenerateReply {
    int step = 0;
    GeneratedResponse policy;
    GeneratedResponse reference;
};
REINS_REPLY(GenerateReply);

}  // namespace reins
