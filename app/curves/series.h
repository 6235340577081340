// A metric's values over steps.
#pragma once

#include <QList>
#include <algorithm>
#include <optional>

namespace reins::app {

struct Series {
    QList<double> steps;  // ascending
    QList<double> values;

    // The index of the last point at or before `step`.
    std::optional<qsizetype> index_at(int step) const {
        const qsizetype after = std::upper_bound(steps.begin(), steps.end(), step) - steps.begin();
        return after > 0 ? std::optional(after - 1) : std::nullopt;
    }

    std::optional<double> value_at(int step) const {
        const std::optional<qsizetype> at = index_at(step);
        return at ? std::optional(values[*at]) : std::nullopt;
    }
};

}  // namespace reins::app
