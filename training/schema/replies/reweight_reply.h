// How other reward weights would reorder a run's recorded groups: `reins reweight`, and the window's preview.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/replies/reply.h"

namespace reins::index {

// A response's standing in its group, under one set of weights. All are empty if it has no total reward.
struct Standing {
    std::optional<double> reward;
    std::optional<int> place;  // from 1; equal scores share a place
    std::optional<double> advantage;
};

struct ReweightedSample {
    Json row;
    Standing before;
    Standing after;
};

struct ReweightedGroup {
    int step = 0;
    bool best_changed = false;
    int flipped = 0;
    std::vector<ReweightedSample> samples;  // best first, as they were before
};

struct ReweightTotals {
    ByName<double> weights;
    int64_t tied = 0;      // groups whose scores are all equal
    int64_t unscored = 0;  // samples with no total reward
};

// "Before" is under the run's current weights, whichever weights a step was trained with.
struct ReweightReply {
    int64_t groups = 0;        // with two responses or more
    int64_t reordered = 0;     // some response has another place
    int64_t best_changed = 0;  // no response is first both before and after
    int64_t samples = 0;
    std::optional<int64_t> flipped;  // advantages that change sign; empty if groups do not decide them
    int64_t skipped = 0;             // groups recorded before one of the rewards was added
    ReweightTotals before;
    ReweightTotals after;
    std::vector<ReweightedGroup> examples;  // changed groups, the most affected first
};
REINS_REPLY(ReweightReply);

struct ReweightRequest {
    using Reply = ReweightReply;
    static constexpr const char* kAsk = "reweight";
    Json weights;  // as `reins set` accepts them: {"rewards.0.weight": 2}
    Json filter;   // a group counts if any of its samples matches
    int64_t limit = 20;
    int64_t max_chars = 4000;
};
REINS_REPLY(ReweightRequest);

}  // namespace reins::index
