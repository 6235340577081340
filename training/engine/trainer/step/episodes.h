// The loop that joins the rollout engine to an environment. The policy's turns are decoded in bursts, and the
// environment is polled between them, so an episode that waits for a tool holds up no other.
#pragma once

#include <functional>

#include "assets/examples/trajectory.h"
#include "engine/rollout/rollout_engine.h"
#include "rewards/environments/environment.h"

namespace reins {

// An episode's id is its index in `prompts`.
struct EpisodePlan {
    std::vector<Prompt> prompts;
    // The token budget of all turns and results after `prompt`, the episode's prompt number `pass`.
    std::function<int(EpisodeId episode, int pass, const Prompt& prompt)> response_limit;
    // `turn` counts the policy's turns in the whole episode from 0, so a seed never depends on timing.
    std::function<uint64_t(EpisodeId episode, int turn)> seed;
    int longest_prompt = 0;  // that the environment may make from one of `prompts`
};

struct PlayedSample {
    Prompt prompt;
    Trajectory trajectory;
    std::string finish;  // as in a sample record
    int limit = 0;
    bool was_preempted = false;
    // One for each sampled token.
    std::vector<float> entropy;
    std::vector<float> values;
};

struct PlayedEpisode {
    // One for each prompt that the environment gave. If it failed to give any, one with no response.
    std::vector<PlayedSample> samples;
    // As in the Observation that ended it.
    std::optional<Score> reward;
    std::string instance;
    std::string cause;
};

struct PlayedEpisodes {
    std::vector<PlayedEpisode> episodes;
    double waiting_seconds = 0;  // in which there was nothing to decode
};

// Throws what the environment throws, and RewardBroken if it is interrupted while it waits.
PlayedEpisodes play_episodes(const EpisodePlan& plan, const Config& config, RolloutEngine& engine,
                             Environment& environment);

}  // namespace reins
