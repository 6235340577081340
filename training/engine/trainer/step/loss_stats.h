// A rank's part of the figures of a step's losses, kept on the device until the step ends.
#pragma once

#include "engine/algorithms/algorithm.h"
#include "engine/distributed/collectives.h"

namespace reins {

class Tally {
public:
    // Its metrics, and its total as loss/total.
    void add(const Loss& loss);
    void keep_largest(const std::string& name, const at::Tensor& value);

    // All ranks together. The sums are divided by `batches`.
    Json merge(int batches, Collectives& collectives) const;

private:
    std::map<std::string, at::Tensor> sums_;
    std::map<std::string, at::Tensor> largest_;
};

}  // namespace reins
