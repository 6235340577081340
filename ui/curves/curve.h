// One series on a plot: its raw and smoothed lines, and its held-out points.
#pragma once

#include <qcustomplot.h>

#include <array>
#include <set>

#include "app/metric_history.h"

namespace reins::ui {

// The plot owns the graphs.
class Curve {
public:
    // `place` is that of a split's value in the legend. Without one it is the metric over all samples.
    Curve(QCustomPlot& plot, std::optional<qsizetype> place, double smoothing);

    // Held-out points alone, joined by a dashed line. `place` is that of their named set.
    static Curve of_set(QCustomPlot& plot, qsizetype place);

    // Beside the curves of a split, one over all samples is grey, or it would be taken for a value's.
    void apply_theme(bool in_split);
    // Adds the new points, and takes the last known one again, since it may have moved.
    void extend(const app::Series& training, const app::Series& held_out);
    // Keeps a value's shapes apart, however many steps are in view.
    void space_shapes(const QCPRange& steps);

    std::array<const QCPGraph*, 3> graphs() const { return {raw_, smoothed_, held_out_}; }
    const QCPGraph& raw() const { return *raw_; }
    const std::set<double>& not_finite_steps() const { return not_finite_steps_; }

private:
    std::optional<qsizetype> place_;
    bool is_of_set_ = false;
    QCPGraph* raw_;
    QCPGraph* smoothed_;
    QCPGraph* held_out_;
    app::Smoother smoother_;  // has seen all but the last point
    std::set<double> not_finite_steps_;
};

}  // namespace reins::ui
