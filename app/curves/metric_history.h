// Every metric of a run as a series over steps, and their smoothing.
#pragma once

#include <QList>
#include <QStringList>
#include <map>
#include <optional>

#include "app/curves/series.h"
#include "app/run/run_records.h"

namespace reins::app {

class MetricHistory {
public:
    void add(const MetricBatch& batch);

    // Empty for a metric that has not been seen.
    const Series& series(const QString& name) const;
    // The values on a named eval set, or on the run's own eval set if `set` is empty.
    const Series& eval_series(const QString& measure, const QString& set = {}) const;
    // Metric names without the "eval/" and set prefixes, in order of first appearance.
    const QStringList& names() const { return names_; }
    const QStringList& sets() const { return sets_; }
    std::optional<int> last_step() const { return last_step_; }
    // Cumulative step time and cumulative tokens, by step. Empty if the run does not record them.
    const Series& seconds() const { return seconds_; }
    const Series& tokens() const { return tokens_; }

private:
    Series& find_or_create(const std::string& name);
    void extend_sums();

    std::map<QString, Series> series_;
    Series seconds_;
    Series tokens_;
    QStringList names_;
    QStringList sets_;
    std::optional<int> last_step_;
};

// "eval/reward/mean", or "eval/hard/reward/mean".
QString eval_metric_name(const QString& measure, const QString& set = {});
// The metrics that best show whether a run of this algorithm is learning.
QStringList headline_metrics(const std::string& algorithm);

// A bias-corrected exponential moving average.
class Smoother {
public:
    explicit Smoother(double decay = 0) : decay_(decay) {}

    // A non-finite value returns NaN and leaves the average unchanged.
    double next(double value);

private:
    double decay_;
    double sum_ = 0;
    double weight_ = 0;
};

}  // namespace reins::app
