#include "control/alerts/trace.h"

#include <algorithm>
#include <cmath>

namespace reins {

void Trace::add(int step, double value) {
    jumps_.push_back(values_.empty() ? 0 : jumps_.back() + std::pow(value - values_.back(), 2));
    sums_.push_back(sums_.back() + value);
    steps_.push_back(step);
    values_.push_back(value);
}

size_t Trace::count_up_to(int step) const {
    return static_cast<size_t>(std::upper_bound(steps_.begin(), steps_.end(), step) - steps_.begin());
}

std::optional<double> Trace::at_step(int step) const {
    const size_t count = count_up_to(step);
    return count > 0 && steps_[count - 1] == step ? std::optional(values_[count - 1]) : std::nullopt;
}

double Trace::mean(size_t end, size_t count) const {
    return (sums_.at(end) - sums_.at(end - count)) / static_cast<double>(count);
}

double Trace::noise(size_t begin, size_t end) const {
    if (end < begin + 2) return 0;
    return std::sqrt((jumps_.at(end - 1) - jumps_.at(begin)) / (2 * static_cast<double>(end - begin - 1)));
}

void Traces::add_step(int step, const Json& metrics) {
    step_ = step;
    for (const auto& [name, figure] : metrics.items()) {
        const std::optional<double> value = number_from_json(figure);
        if (value && std::isfinite(*value) && !name.starts_with("time/")) traces_[name].add(step, *value);
    }
}

const Trace& Traces::operator[](const std::string& metric) const {
    static const Trace none;
    const auto found = traces_.find(metric);
    return found != traces_.end() ? found->second : none;
}

}  // namespace reins
