// The models and rewards that one rank holds.
#pragma once

#include "engine/distributed/lockstep.h"
#include "engine/distributed/offload.h"
#include "engine/models/responses.h"
#include "engine/rollout/rollout_engine.h"
#include "rewards/reward_set.h"
#include "schema/messages/rank_messages.h"

namespace reins {

struct Actors {
    std::unique_ptr<Lockstep> lockstep;
    Tokenizer tokenizer;
    Model policy;
    // Where the algorithm has a use for it: policy.reference, or the policy as it started, with which it
    // shares the frozen tensors.
    std::optional<Model> reference;
    std::optional<ValueHead> value_head;
    std::optional<Model> critic;  // in place of the value head
    // The run's under "", and those of each held-out set that has its own under its name.
    std::map<std::string, RewardSet> rewards;
    Json adapter_config;  // of the policy's adapter; null if it has none
    Parameters reward_parameters;
    Offload offloaded_rewards;
    Offload offloaded_reference;
    std::unique_ptr<RolloutEngine> engine;
    std::string backend_warning;  // why the models do not have the usual backend, if they do not
    bool has_learned = false;     // the policy has had an update

    const ValueHead* values() const { return value_head ? &*value_head : nullptr; }
    // A fixed list, the same on every rank.
    Parameters trained_parameters() const;
    // The bytes of the weights on the device, of those in NF4 and of those in host memory, and the number
    // that is trained.
    Json weight_figures() const;
};

Actors load_actors(const Launch& launch, const Config& config, Collectives& collectives);
// Whole, in this process alone.
RewardSet load_rewards(const Launch& launch, const Config& config);

}  // namespace reins
