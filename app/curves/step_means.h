// Accumulates the mean of a value per step.
#pragma once

#include <cmath>
#include <map>
#include <optional>

#include "app/curves/series.h"

namespace reins::app {

class StepMeans {
public:
    // Ignores a missing or non-finite value.
    void add(int step, std::optional<double> value) {
        if (!value || !std::isfinite(*value)) return;
        auto& [sum, count] = sums_[step];
        sum += *value;
        ++count;
    }

    Series line() const {
        Series line;
        for (const auto& [step, total] : sums_) {
            line.steps << step;
            line.values << total.first / total.second;
        }
        return line;
    }

private:
    std::map<int, std::pair<double, int>> sums_;
};

}  // namespace reins::app
