// The mean of some figure at each step.
#pragma once

#include <QList>
#include <cmath>
#include <map>
#include <optional>

namespace reins::app {

struct StepLine {
    QList<double> steps;
    QList<double> values;
};

class StepMeans {
public:
    // One that is missing or not finite does not count.
    void add(int step, std::optional<double> value) {
        if (!value || !std::isfinite(*value)) return;
        auto& [sum, count] = sums_[step];
        sum += *value;
        ++count;
    }

    StepLine line() const {
        StepLine line;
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
