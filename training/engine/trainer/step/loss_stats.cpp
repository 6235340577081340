#include "engine/trainer/step/loss_stats.h"

#include <ATen/ATen.h>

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

Json LossStats::merge(int batches, Collectives& collectives) const {
    Json local = {{"sums", Json::object()}, {"largest", Json::object()}};
    for (const auto& [name, sum] : sums_) local["sums"][name] = number_to_json(sum.item<double>());
    for (const auto& [name, value] : largest_) local["largest"][name] = number_to_json(value.item<double>());

    std::map<std::string, double> all;
    for (const std::string& text : collectives.all_gather(local.dump(), "losses")) {
        const Json received = Json::parse(text);
        for (const auto& [name, sum] : received["sums"].items())
            all[name] += number_from_json(sum).value() / batches;
        for (const auto& [name, maximum] : received["largest"].items()) {
            const double value = number_from_json(maximum).value();
            if (!all.contains(name) || std::isnan(value) || value > all[name]) all[name] = value;
        }
    }
    Json metrics = Json::object();
    for (const auto& [name, value] : all) metrics[name] = number_to_json(value);
    return metrics;
}

}  // namespace reins
