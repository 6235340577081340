// Where a run's steps lie along the x axis: at themselves, or at the time or the tokens spent until then.
#pragma once

#include "app/curves/metric_history.h"

namespace reins::app {

enum class XUnit { Steps, Seconds, Tokens };

// It looks into the history, and so is made anew for each use.
class Ruler {
public:
    Ruler() = default;
    Ruler(const MetricHistory& history, XUnit unit);

    // False if the run records nothing to tell its times or tokens by.
    bool is_known() const {
        return sums_ == nullptr || (!sums_->values.isEmpty() && sums_->values.back() > 0);
    }
    // Both go on past the last step at the run's mean pace, to where a longer run is overlaid.
    double x_at(double step) const {
        return sums_ == nullptr ? step : between(sums_->steps, sums_->values, step);
    }
    double step_at(double x) const { return sums_ == nullptr ? x : between(sums_->values, sums_->steps, x); }

private:
    static double between(const QList<double>& from, const QList<double>& to, double at);

    const Series* sums_ = nullptr;
};

}  // namespace reins::app
