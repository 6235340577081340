#include "ui/curves/step_canvas.h"

#include <QToolTip>
#include <algorithm>
#include <array>
#include <cmath>

#include "ui/curves/tickers.h"
#include "ui/widgets/basics.h"

namespace reins::ui {
namespace {

int floor_step(double step) {
    return static_cast<int>(std::clamp(std::floor(step), -1.0, 2e9));
}

}  // namespace

Badge event_badge(app::AxisMarks::Kind kind) {
    static const std::array<Badge, app::AxisMarks::kKinds.size()> badges = {
        {{Icon::Flag, ColorRole::Muted, "checkpoint"},
         {Icon::Play, ColorRole::Good, "resumed"},
         {Icon::Plus, ColorRole::Text, "changed"},
         {Icon::Alert, ColorRole::Warning, "alert"}}};
    return badges.at(kind);
}

void StepCanvas::fit_x_range(int width) {
    const app::XScale x_scale = view_.x_scale();
    const QCPRange range(x_scale.x_at(view_.axis().lower()), x_scale.x_at(view_.axis().upper()));
    const double padding = range.size() > 0 ? range.size() * 0.025 : 1;
    xAxis->setRange(range.lower - padding, range.upper + padding);
    xAxis->setTicker(x_ticker(view_.unit(), xAxis->range(), width));
}

double StepCanvas::pixel_of(double step) const {
    return to_pixel(*xAxis, view_.x_scale().x_at(step));
}

double StepCanvas::step_at(double pixel) const {
    return view_.x_scale().step_at(xAxis->pixelToCoord(pixel));
}

void StepCanvas::draw_marks(QPainter& painter) const {
    const QRectF area = axisRect()->rect();
    for (const app::AxisMarks::Kind kind : app::AxisMarks::kKinds) {
        const auto& marks = view_.marks().of(kind);
        const Badge badge = event_badge(kind);
        const bool is_checkpoint = kind == app::AxisMarks::Checkpoint;
        for (auto at = marks.upper_bound(floor_step(step_at(area.left()))); at != marks.end();) {
            const double x = pixel_of(at->first);
            if (x > area.right()) break;
            if (is_checkpoint) {
                paint_icon(painter, QRectF(x - 2.5, area.bottom() - 9, 10, 10), badge.icon,
                           role_color(badge.color_role));
            } else {
                const QRectF box(x - 6.5, area.bottom() - 24, 13, 13);
                painter.setRenderHint(QPainter::Antialiasing, false);
                painter.setPen(
                    QPen(blend(role_color(badge.color_role), colors().surface, 0.6), 1, Qt::DotLine));
                painter.drawLine(QLineF(x, area.top(), x, area.bottom()));
                painter.fillRect(box, colors().surface);
                paint_icon(painter, box, badge.icon, role_color(badge.color_role));
            }
            // Overlapping markers are drawn once. The tool tip lists them all.
            at = marks.upper_bound(std::max(at->first, floor_step(step_at(x + (is_checkpoint ? 14 : 8)))));
        }
    }
}

void StepCanvas::draw_cursor(QPainter& painter) const {
    if (!view_.axis().has_cursor()) return;
    const double x = pixel_of(view_.axis().cursor());
    painter.setPen(QPen(colors().muted, 1));
    painter.drawLine(QLineF(x, axisRect()->top(), x, axisRect()->bottom()));
}

bool StepCanvas::event(QEvent* event) {
    if (event->type() == QEvent::ToolTip) {
        const auto* help = static_cast<QHelpEvent*>(event);
        const int x = help->pos().x();
        const QString text =
            view_.marks().describe(floor_step(step_at(x - 8)) + 1, floor_step(step_at(x + 7)));
        if (!text.isEmpty() && help->pos().y() > axisRect()->bottom() - 28) {
            QToolTip::showText(help->globalPos(), plain_tooltip(text), this);
            return true;
        }
    }
    return PlotCanvas::event(event);
}

void StepCanvas::mousePressEvent(QMouseEvent* event) {
    if (event->button() == Qt::LeftButton) pressed_at_ = event->position().x();
    dragged_ = false;
}

void StepCanvas::mouseMoveEvent(QMouseEvent* event) {
    if (!pressed_at_) return view_.axis().hover(snapped_step(event->position()));
    const double x = event->position().x();
    dragged_ = dragged_ || std::abs(x - *pressed_at_) > 4;
    if (dragged_) view_.axis().pan(step_at(*std::exchange(pressed_at_, x)) - step_at(x));
}

void StepCanvas::mouseReleaseEvent(QMouseEvent* event) {
    if (std::exchange(pressed_at_, std::nullopt) && !dragged_)
        view_.axis().pin(snapped_step(event->position()));
}

void StepCanvas::wheelEvent(QWheelEvent* event) {
    if (!event->modifiers().testFlag(Qt::ControlModifier)) return event->ignore();
    view_.axis().zoom(std::pow(0.8, event->angleDelta().y() / 120.0), snapped_step(event->position()));
}

}  // namespace reins::ui
