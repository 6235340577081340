// Maps a run's steps to the x axis, whose unit is steps, elapsed time or tokens processed.
#pragma once

#include "app/curves/metric_history.h"

namespace reins::app {

enum class XUnit { Steps, Seconds, Tokens };

// Points into the history, so create a new one for each use.
class XScale {
public:
    XScale() = default;
    XScale(const MetricHistory& history, XUnit unit);

    // False if the run records no times or tokens for this unit.
    bool is_known() const {
        return sums_ == nullptr || (!sums_->values.isEmpty() && sums_->values.back() > 0);
    }
    // Both extrapolate past the last step at the run's mean rate, so that a longer run can be overlaid.
    double x_at(double step) const {
        return sums_ == nullptr ? step : interpolate(sums_->steps, sums_->values, step);
    }
    double step_at(double x) const {
        return sums_ == nullptr ? x : interpolate(sums_->values, sums_->steps, x);
    }

private:
    static double interpolate(const QList<double>& from, const QList<double>& to, double at);

    const Series* sums_ = nullptr;
};

}  // namespace reins::app
