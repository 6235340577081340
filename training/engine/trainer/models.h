// The models and rewards that one rank holds.
#pragma once

#include "engine/distributed/lockstep.h"
#include "engine/distributed/offload.h"
#include "engine/models/responses.h"
#include "engine/rollout/rollout_engine.h"
#include "rewards/environments/tool_host.h"
#include "rewards/reward_set.h"
#include "schema/messages/rank_messages.h"

namespace reins {

struct RankModels {
    std::unique_ptr<Lockstep> lockstep;
    Tokenizer tokenizer;
    Model policy;
    // Only if the algorithm needs one: policy.reference, or else the initial policy, which shares its frozen
    // tensors with the policy.
    std::optional<Model> reference;
    std::optional<ValueHead> value_head;
    std::optional<Model> critic;  // replaces the value head
    // The run's rewards under "", and an eval set's own rewards, if it has any, under the set's name.
    std::map<std::string, RewardSet> rewards;
    Json adapter_config;  // of the policy's adapter; null if it has none
    Parameters reward_parameters;
    Offload offloaded_rewards;
    Offload offloaded_reference;
    std::unique_ptr<RolloutEngine> engine;
    std::string backend_warning;          // why the rank fell back to a slower backend, if it did
    bool has_been_updated = false;        // the policy has had an optimizer update
    std::shared_ptr<ToolHost> tool_host;  // runs the `environment`, for training and for every eval set

    const ValueHead* values() const { return value_head ? &*value_head : nullptr; }
    // A fixed list, the same on every rank.
    Parameters trained_parameters() const;
    // The bytes of weights on the device, in NF4, and offloaded, and the number of trained parameters.
    WeightStats weight_stats() const;
};

RankModels load_rank_models(const Launch& launch, const Config& config, Collectives& collectives);
// Only the policy and its value function, computing in float32. They share the frozen tensors of `models`,
// and their trained parameters are separate, with the starting values.
RankModels load_float32_copy(const RankModels& models, const Launch& launch, const Config& config,
                             Collectives& collectives);
TrainedParts trained_parts(const ModelInfo& info, const Config& config);

// Loads the rewards unsharded, for a standalone process.
RewardSet load_rewards(const Launch& launch, const Config& config);

}  // namespace reins
