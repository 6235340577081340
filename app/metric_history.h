// Every metric of a run as a series over steps, and their smoothing.
#pragma once

#include <QList>
#include <QStringList>
#include <map>
#include <optional>

#include "app/run_records.h"

namespace reins::app {

struct Series {
    QList<double> steps;  // rising
    QList<double> values;

    // The index of the last point at or before `step`.
    std::optional<qsizetype> index_at(int step) const;
    std::optional<double> value_at(int step) const;
};

class MetricHistory {
public:
    void add(const StepMetrics& record);

    // Empty for a metric that has not been seen.
    const Series& series(const QString& name) const;
    // On one of the named sets, or with none on the run's own held-out data.
    const Series& held_out(const QString& measure, const QString& set = {}) const;
    // Without "eval/" and a set's name, in order of first appearance.
    const QStringList& names() const { return names_; }
    const QStringList& sets() const { return sets_; }
    std::optional<int> last_step() const { return last_step_; }

private:
    std::map<QString, Series> series_;
    QStringList names_;
    QStringList sets_;
    std::optional<int> last_step_;
};

// "eval/reward/mean", or "eval/hard/reward/mean".
QString held_out_name(const QString& measure, const QString& set = {});
// Those that tell first whether a run of this algorithm learns.
QStringList headline_metrics(const std::string& algorithm);

// An exponential moving average that is not drawn towards zero at its start.
class Smoother {
public:
    explicit Smoother(double keep = 0) : keep_(keep) {}

    // A value that is not finite comes back as NaN, and leaves the average as it was.
    double next(double value);

private:
    double keep_;
    double sum_ = 0;
    double weight_ = 0;
};

}  // namespace reins::app
