#include "app/metric_history.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "app/wording.h"
#include "contract/config.h"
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
    for (const auto& [name, value] : record.values) {
        Series& series = series_[name];
        if (series.steps.isEmpty()) {
            const MetricName parts = parse_metric_name(name.toStdString());
            if (!names_.contains(qt(parts.measure))) names_ << qt(parts.measure);
            if (!parts.set.empty() && !sets_.contains(qt(parts.set))) sets_ << qt(parts.set);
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

const Series& MetricHistory::held_out(const QString& measure, const QString& set) const {
    return series(held_out_name(measure, set));
}

QString held_out_name(const QString& measure, const QString& set) {
    return qt(std::string(kEvalPrefix)) + (set.isEmpty() ? "" : set + '/') + measure;
}

QStringList headline_metrics(const std::string& algorithm) {
    if (!is_offline(algorithm)) return {"reward/mean", "kl/sequence", "loss/total"};
    if (algorithm == "sft") return {"loss/total", "reward/mean", "grad/norm"};
    return {"loss/total", "preference/accuracy", "preference/margin"};
}

double Smoother::next(double value) {
    if (!std::isfinite(value)) return std::numeric_limits<double>::quiet_NaN();
    sum_ = keep_ * sum_ + value;
    weight_ = keep_ * weight_ + 1;
    return sum_ / weight_;
}

}  // namespace reins::app
