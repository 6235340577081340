#include "ui/curves/curve.h"

#include <cmath>

#include "ui/curves/value_style.h"
#include "ui/theme/theme.h"

namespace reins::ui {
namespace {

// Returns the index of the point to go on from.
qsizetype drop_last_point(QCPGraph& line) {
    if (line.dataCount() > 0) line.data()->remove(line.dataMainKey(line.dataCount() - 1));
    return line.dataCount();
}

}  // namespace

Curve::Curve(QCustomPlot& plot, std::optional<qsizetype> place, double smoothing)
    : place_(place),
      raw_(plot.addGraph()),
      smoothed_(plot.addGraph()),
      held_out_(plot.addGraph()),
      smoother_(smoothing) {
    raw_->setLayer("grid");  // under every other curve's strong line
    held_out_->setLayer("axes");
}

Curve Curve::of_set(QCustomPlot& plot, qsizetype place) {
    Curve curve(plot, place, 0);
    curve.is_of_set_ = true;
    return curve;
}

void Curve::apply_theme(bool in_split) {
    if (is_of_set_) {
        const QColor ink = set_color(*place_, in_split);
        held_out_->setPen(QPen(ink, 1.2, Qt::DashLine));
        return held_out_->setScatterStyle({set_shape(*place_), QPen(ink, 0.4), ink, 7});
    }
    const Colors& c = colors();
    const QColor ink = place_ ? value_color(*place_) : in_split ? c.muted : c.accent;
    // QCustomPlot turns a width of exactly 1 into one device pixel, which all but vanishes at 2×.
    raw_->setPen(QPen(blend(ink, c.surface, place_ ? 0.25 : 0.35), 1.1));
    smoothed_->setPen(QPen(ink, 2, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    held_out_->setPen(QPen(place_ || in_split ? ink : c.held_out, 1.2, Qt::DashLine));
    if (place_) {
        smoothed_->setScatterStyle({value_shape(*place_), QPen(ink, 0.4), ink, 7});
        held_out_->setScatterStyle({value_shape(*place_), QPen(ink, 1.05), c.surface, 8.5});
    } else if (in_split) {
        held_out_->setScatterStyle({QCPScatterStyle::ssCircle, QPen(ink, 1.5), c.surface, 8});
    } else {
        held_out_->setScatterStyle({QCPScatterStyle::ssDiamond, c.held_out, c.held_out, 8});
    }
}

void Curve::extend(const app::Series& training, const app::Series& held_out) {
    const auto add = [this](QCPGraph& line, double step, double value) {
        if (!std::isfinite(value)) not_finite_steps_.insert(step);
        line.addData(step, std::isfinite(value) ? value : qQNaN());
    };
    // With no training line to follow, the eye needs the points joined.
    held_out_->setLineStyle(training.steps.isEmpty() ? QCPGraph::lsLine : QCPGraph::lsNone);
    drop_last_point(*smoothed_);
    for (qsizetype i = drop_last_point(*raw_); i < training.steps.size(); ++i) {
        add(*raw_, training.steps[i], training.values[i]);
        app::Smoother ahead = smoother_;
        smoothed_->addData(training.steps[i], ahead.next(training.values[i]));
        if (i + 1 < training.steps.size()) smoother_ = ahead;
    }
    for (qsizetype i = drop_last_point(*held_out_); i < held_out.steps.size(); ++i) {
        add(*held_out_, held_out.steps[i], held_out.values[i]);
    }
}

void Curve::space_shapes(const QCPRange& steps) {
    const auto in_view = smoothed_->data()->findEnd(steps.upper) - smoothed_->data()->findBegin(steps.lower);
    smoothed_->setScatterSkip(static_cast<int>(in_view / 7));
}

}  // namespace reins::ui
