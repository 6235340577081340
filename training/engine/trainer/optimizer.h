// AdamW over the trained parameters, with their gradients and checkpoint state. With sharding, each rank
// updates, saves and restores only its own shards.
#pragma once

#include "assets/checkpoints/shard_contents.h"
#include "engine/distributed/gradients.h"
#include "engine/models/weights.h"

namespace reins {

struct LearningRates {
    double policy = 0;
    double critic = 0;
};

// Collective. With ZeRO-1, all-gathers the master shards into the full weights.
void gather_weights(const Parameters& parameters, Sharding sharding, Collectives& collectives);

class Optimizer {
public:
    Optimizer(Parameters parameters, OptimizerConfig config, const Placement& placement,
              Collectives& collectives);

    void configure(const OptimizerConfig& config) { config_ = config; }
    Gradients& gradients() { return gradients_; }
    // Clips the summed gradient, whose norm is `norm`, updates the weights, and zeroes the gradient. `update`
    // counts from 1.
    void apply(double norm, int64_t update, LearningRates rates);

    // This rank's slice of every tensor. The slices read the live tensors, and do not copy them.
    ShardContents checkpoint_contents() const;
    void restore(const Checkpoint& checkpoint);

private:
    // The part of a checkpoint tensor that this rank holds.
    struct LocalSlice {
        at::Tensor values;
        int64_t offset = 0;
    };

    std::map<std::string, LocalSlice> stored_tensors() const;

    Parameters parameters_;
    OptimizerConfig config_;
    Partition partition_;
    const Backend& backend_;
    Collectives& collectives_;
    Gradients gradients_;
    std::vector<AdamSlot> slots_;
};

}  // namespace reins
