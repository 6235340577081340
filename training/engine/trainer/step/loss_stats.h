// Accumulates a rank's loss metrics over a step. They stay on the device until the step ends.
#pragma once

#include "engine/algorithms/algorithm.h"
#include "engine/distributed/collectives.h"
#include "schema/records/step_metrics.h"

namespace reins {

class LossStats {
public:
    // Adds the loss's metrics, and its total as loss/total.
    void add(const Loss& loss);
    void track_max(const std::string& name, const at::Tensor& value);

    // Collective. The sums are divided by `batches`.
    StepMetrics merge(int batches, Collectives& collectives) const;

private:
    std::map<std::string, at::Tensor> sums_;
    std::map<std::string, at::Tensor> largest_;
};

}  // namespace reins
