#include "control/alerts/trace.h"

#include <algorithm>
#include <cmath>

namespace reins {

void MetricTrace::add(int step, double value) {
    squared_differences_.push_back(
        values_.empty() ? 0 : squared_differences_.back() + std::pow(value - values_.back(), 2));
    sums_.push_back(sums_.back() + value);
    steps_.push_back(step);
    values_.push_back(value);
}

size_t MetricTrace::count_up_to(int step) const {
    return static_cast<size_t>(std::upper_bound(steps_.begin(), steps_.end(), step) - steps_.begin());
}

std::optional<double> MetricTrace::at_step(int step) const {
    const size_t count = count_up_to(step);
    return count > 0 && steps_[count - 1] == step ? std::optional(values_[count - 1]) : std::nullopt;
}

double MetricTrace::mean(size_t end, size_t count) const {
    return (sums_.at(end) - sums_.at(end - count)) / static_cast<double>(count);
}

double MetricTrace::noise(size_t begin, size_t end) const {
    if (end < begin + 2) return 0;
    return std::sqrt((squared_differences_.at(end - 1) - squared_differences_.at(begin)) /
                     (2 * static_cast<double>(end - begin - 1)));
}

void MetricTraces::add_step(int step, const StepMetrics& metrics) {
    step_ = step;
    for (const StepMetrics::Entry& metric : metrics.entries()) {
        if (std::isfinite(metric.value) && !metric.name.starts_with("time/"))
            traces_[metric.name].add(step, metric.value);
    }
}

void MetricTraces::forget_rewards() {
    std::erase_if(traces_, [](const auto& entry) {
        return entry.first.starts_with("reward/") || entry.first.find("/reward/") != std::string::npos;
    });
}

const MetricTrace& MetricTraces::operator[](const std::string& metric) const {
    static const MetricTrace none;
    const auto found = traces_.find(metric);
    return found != traces_.end() ? found->second : none;
}

}  // namespace reins
