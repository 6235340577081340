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
    // Full names, such as "eval/hard/reward/mean", in order of first appearance.
    const QStringList& recorded_names() const { return recorded_names_; }
    const QStringList& sets() const { return sets_; }
    // Whether the run has values on its own eval set.
    bool has_eval() const { return has_eval_; }
    bool has_non_finite() const { return has_non_finite_; }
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
    QStringList recorded_names_;
    QStringList sets_;
    bool has_eval_ = false;
    bool has_non_finite_ = false;
    std::optional<int> last_step_;
};

// "eval/reward/mean", or "eval/hard/reward/mean".
QString eval_metric_name(const QString& measure, const QString& set = {});
// The metrics that best show whether a run of this algorithm is learning.
QStringList headline_metrics(const std::string& algorithm);
// Sorts full names, without duplicates: eval metrics first, and among each kind those that best rank runs.
QStringList by_importance(QStringList names);
// "Reward" or "Eval reward", or the name itself if Reins does not know the metric.
QString metric_label(const QString& name);
// The latest value up to `step`: "1.19", or "1.19 at step 0" if it is from an earlier step.
QString format_value_at(const Series& series, int step);

// The eval KL if the run has it, otherwise the training KL.
const Series& frontier_kl(const MetricHistory& history, const QString& set = {});
// NaN if it is unknown.
double kl_at(const Series& kl, int step);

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
