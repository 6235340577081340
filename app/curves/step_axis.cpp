#include "app/curves/step_axis.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace reins::app {
namespace {

constexpr double kMinVisibleSteps = 4;

}  // namespace

double StepAxis::extent() const {
    return std::max<double>(std::max(last_step_, overlay_end_), kMinVisibleSteps);
}

int StepAxis::nearest_step(double step) const {
    return static_cast<int>(std::clamp<double>(std::round(step), 0, std::max(last_step_, overlay_end_)));
}

void StepAxis::set_last_step(int step) {
    if (step == last_step_) return;
    const bool rewound = step < last_step_;
    last_step_ = step;
    if (rewound) return follow_run();
    emit range_changed();
    emit cursor_changed();
}

void StepAxis::set_overlay_end(int step) {
    if (std::exchange(overlay_end_, step) == step) return;
    if (pinned_) pinned_ = nearest_step(*pinned_);
    show_range(lower(), zoom_ ? upper() - lower() : extent());
}

void StepAxis::hover(std::optional<double> step) {
    const std::optional<int> nearest = step ? std::optional(nearest_step(*step)) : std::nullopt;
    if (nearest == hovered_) return;
    hovered_ = nearest;
    emit cursor_changed();
}

void StepAxis::pin(double step) {
    hovered_.reset();
    pinned_ = nearest_step(step);
    if (*pinned_ < lower()) pan(*pinned_ - lower());
    if (*pinned_ > upper()) pan(*pinned_ - upper());
    emit cursor_changed();
}

void StepAxis::zoom(double factor, double around) {
    const double old_width = upper() - lower();
    const double width = std::max(old_width * factor, kMinVisibleSteps);
    show_range(around - (around - lower()) * width / old_width, width);
}

void StepAxis::pan(double steps) {
    if (zoom_) show_range(lower() + steps, upper() - lower());
}

void StepAxis::show_range(double from, double width) {
    if (width >= extent()) {
        zoom_.reset();
    } else {
        from = std::clamp(from, 0.0, extent() - width);
        zoom_ = {from, from + width};
    }
    emit range_changed();
}

void StepAxis::follow_run() {
    zoom_.reset();
    hovered_.reset();
    pinned_.reset();
    emit range_changed();
    emit cursor_changed();
}

}  // namespace reins::app
