// The trained parameters with their gradient and AdamW state: updating, saving and restoring them.
#pragma once

#include "algorithms/adamw.h"
#include "checkpoint/checkpoint.h"
#include "distributed/gradients.h"

namespace reins {

class Optimizer {
public:
    Optimizer(Parameters parameters, OptimizerConfig config);

    Gradients& gradients() { return gradients_; }
    // Clips the summed gradient, whose norm is given, and changes the weights. `update` counts from 1.
    void apply(double norm, int64_t update, double lr);

    // Each rank writes its share of every tensor.
    CheckpointPart save(const fs::path& folder, const Collectives& collectives) const;
    void restore(const Checkpoint& checkpoint);

private:
    // The tensors of a checkpoint, by their names there.
    std::map<std::string, at::Tensor> stored_tensors() const;
    void publish_weights();

    Parameters parameters_;
    OptimizerConfig config_;
    Gradients gradients_;
    std::vector<AdamSlot> slots_;
};

}  // namespace reins
