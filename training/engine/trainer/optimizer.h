// The trained parameters with their gradient and AdamW state: updating, saving and restoring them. With
// sharding a rank does each for its own pieces.
#pragma once

#include "assets/checkpoints/part_contents.h"
#include "engine/distributed/gradients.h"
#include "engine/models/weights.h"

namespace reins {

struct LearningRates {
    double policy = 0;
    double critic = 0;
};

class Optimizer {
public:
    Optimizer(Parameters parameters, OptimizerConfig config, const Placement& placement,
              Collectives& collectives);

    Gradients& gradients() { return gradients_; }
    // Clips the summed gradient, whose norm is given, changes the weights, and leaves the sum 0. `update`
    // counts from 1.
    void apply(double norm, int64_t update, LearningRates rates);

    // This rank's share of every tensor. The slices read the live tensors.
    PartContents checkpoint_contents() const;
    void restore(const Checkpoint& checkpoint);

private:
    // The elements of a checkpoint's tensor that this rank has.
    struct Held {
        at::Tensor values;
        int64_t offset = 0;
    };

    std::map<std::string, Held> stored_tensors() const;
    // With ZeRO-1, whole weights from every rank's piece.
    void gather_weights();

    Parameters parameters_;
    OptimizerConfig config_;
    Partition partition_;
    const Backend& backend_;
    Collectives& collectives_;
    Gradients gradients_;
    std::vector<AdamSlot> slots_;
};

}  // namespace reins
