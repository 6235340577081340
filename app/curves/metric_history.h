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
    // On one of the named sets, or with none on the run's own held-out data.
    const Series& held_out(const QString& measure, const QString& set = {}) const;
    // Without "eval/" and a set's name, in order of first appearance.
    const QStringList& names() const { return names_; }
    const QStringList& sets() const { return sets_; }
    std::optional<int> last_step() const { return last_step_; }
    // The sums up to each step of the steps' times, and of their tokens. Empty where the run records none.
    const Series& seconds() const { return seconds_; }
    const Series& tokens() const { return tokens_; }

private:
    Series& find_or_start(const std::string& name);
    void extend_sums();

    std::map<QString, Series> series_;
    Series seconds_;
    Series tokens_;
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
