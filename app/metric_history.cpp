#include "app/metric_history.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "contract/metrics.h"

namespace reins::app {

std::optional<qsizetype> Series::index_at(int step) const {
    const qsizetype after = std::upper_bound(steps.begin(), steps.end(), step) - steps.begin();
    return after > 0 ? std::optional(after - 1) : std::nullopt;
}

std::optional<double> Series::value_at(int step) const {
    const std::optional<qsizetype> at = index_at(step);
    return at ? std::optional(values[*at]) : std::nullopt;
}

void MetricHistory::add(const StepMetrics& record) {
    const QLatin1String held_out(kEvalPrefix.data(), kEvalPrefix.size());
    for (const auto& [name, value] : record.values) {
        Series& series = series_[name];
        if (series.steps.isEmpty()) {
            const QString plain = name.startsWith(held_out) ? name.mid(held_out.size()) : name;
            if (!names_.contains(plain)) names_ << plain;
        }
        series.steps << record.step;
        series.values << value;
    }
    last_step_ = record.step;
}

const Series& MetricHistory::series(const QString& name) const {
    static const Series none;
    const auto found = series_.find(name);
    return found != series_.end() ? found->second : none;
}

double Smoother::next(double value) {
    if (!std::isfinite(value)) return std::numeric_limits<double>::quiet_NaN();
    sum_ = keep_ * sum_ + value;
    weight_ = keep_ * weight_ + 1;
    return sum_ / weight_;
}

}  // namespace reins::app
