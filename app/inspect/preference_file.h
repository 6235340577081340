// The file of human preferences, which reward_model and dpo train on, and the file of ties next to it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "app/conversation/conversation.h"
#include "base/files/files.h"
#include "base/json/json.h"

namespace reins::app {

struct Candidate {
    std::string response;
    Json source;  // {"run", "id", "step", "reward"}
    SharedConversation conversation;
    Json messages;  // how an episode with tools is saved after a chat; otherwise null
};

// Two responses to one prompt.
struct Comparison {
    Json prompt_fields;  // "prompt" as a string or a chat, and the columns that a chat template reads
    Candidate left;
    Candidate right;

    // A hash that does not depend on the responses' order or on the runs they came from.
    uint64_t identity() const;
};

// Builds a comparison from two untruncated rows of the sample service.
Comparison to_comparison(const Json& left, const std::string& left_run, const Json& right,
                         const std::string& right_run);

enum class Verdict { Left, Right, Tie };

struct ResponseSource {
    std::string run;
    int64_t step = 0;
    std::optional<double> reward;
};

struct Judgement {
    ResponseSource chosen;  // either response in a tie
    ResponseSource rejected;
    bool is_tie = false;
};

Judgement to_judgement(const Comparison& comparison, Verdict verdict);

struct Judged {
    std::vector<Judgement> judgements;  // of the rows that name their sources
    std::unordered_set<uint64_t> identities;
    int64_t preferences = 0;
    int64_t ties = 0;
};

struct SavedVerdict {
    fs::path file;
    std::string line;
};

// "choices.ties.jsonl" for "choices.jsonl"
fs::path ties_file(const fs::path& preferences);

// The functions below block on disk I/O and can throw.

// Empty if the file does not exist. Refuses a file that is not in the preference format.
Judged read_judged(const fs::path& preferences);
// Returns after syncing to disk. On failure the file is unchanged.
SavedVerdict save_verdict(const fs::path& preferences, const Comparison& comparison, Verdict verdict);
// Leaves all other lines unchanged.
void remove_verdict(const SavedVerdict& saved);

}  // namespace reins::app
