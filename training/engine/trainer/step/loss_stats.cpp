#include "engine/trainer/step/loss_stats.h"

#include <ATen/ATen.h>

#include "base/binary.h"

#include <cmath>

namespace reins {

void LossStats::add(const Loss& loss) {
    const auto add_to = [&](const std::string& name, const at::Tensor& value) {
        at::Tensor& sum = sums_[name];
        sum = sum.defined() ? sum + value.detach() : value.detach().to(at::kDouble);
    };
    add_to("loss/total", loss.total);
    for (const auto& [name, value] : loss.metrics) add_to(name, value);
}

void LossStats::track_max(const std::string& name, const at::Tensor& value) {
    at::Tensor& largest = largest_[name];
    largest = largest.defined() ? at::maximum(largest, value) : value;
}

StepMetrics LossStats::merge(int batches, Collectives& collectives) const {
    using Values = std::map<std::string, double>;
    std::pair<Values, Values> local;
    for (const auto& [name, sum] : sums_) local.first[name] = sum.item<double>();
    for (const auto& [name, value] : largest_) local.second[name] = value.item<double>();

    Values all;
    for (const std::string& bytes : collectives.all_gather(to_binary(local), "losses")) {
        const auto [sums, largest] = from_binary<std::pair<Values, Values>>(bytes);
        for (const auto& [name, sum] : sums) all[name] += sum / batches;
        for (const auto& [name, value] : largest) {
            if (!all.contains(name) || std::isnan(value) || value > all[name]) all[name] = value;
        }
    }
    StepMetrics metrics;
    for (const auto& [name, value] : all) metrics.set(name, value);
    return metrics;
}

}  // namespace reins
