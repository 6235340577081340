// The models and rewards that one rank holds.
#pragma once

#include "contract/rank_protocol.h"
#include "models/responses.h"
#include "rewards/reward_set.h"

namespace reins {

struct Actors {
    Tokenizer tokenizer;
    Model policy;
    Model reference;  // the policy as it started; frozen tensors are shared with it
    std::optional<ValueHead> value_head;
    RewardSet rewards;

    const ValueHead* values() const { return value_head ? &*value_head : nullptr; }
    // A fixed list, the same on every rank.
    Parameters trained_parameters() const;
};

Actors load_actors(const Launch& launch, const Config& config);
RewardSet load_rewards(const Launch& launch, const Config& config);

}  // namespace reins
