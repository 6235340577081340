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

Mark event_mark(app::AxisMarks::Kind kind) {
    static const std::array<Mark, app::AxisMarks::kKinds.size()> marks = {
        {{Glyph::Flag, Tone::Muted, "checkpoint"},
         {Glyph::Play, Tone::Good, "resumed"},
         {Glyph::Plus, Tone::Text, "changed"},
         {Glyph::Alert, Tone::Warning, "alert"}}};
    return marks.at(kind);
}

void StepCanvas::fit_x_range(int width) {
    const app::Ruler ruler = view_.ruler();
    const QCPRange range(ruler.x_at(view_.axis().lower()), ruler.x_at(view_.axis().upper()));
    const double room = range.size() > 0 ? range.size() * 0.025 : 1;
    xAxis->setRange(range.lower - room, range.upper + room);
    xAxis->setTicker(x_ticker(view_.unit(), xAxis->range(), width));
}

double StepCanvas::pixel_of(double step) const {
    return place_on(*xAxis, view_.ruler().x_at(step));
}

double StepCanvas::step_at(double pixel) const {
    return view_.ruler().step_at(xAxis->pixelToCoord(pixel));
}

void StepCanvas::draw_marks(QPainter& painter) const {
    const QRectF area = axisRect()->rect();
    for (const app::AxisMarks::Kind kind : app::AxisMarks::kKinds) {
        const auto& marks = view_.marks().of(kind);
        const Mark mark = event_mark(kind);
        const bool is_checkpoint = kind == app::AxisMarks::Checkpoint;
        for (auto at = marks.upper_bound(floor_step(step_at(area.left()))); at != marks.end();) {
            const double x = pixel_of(at->first);
            if (x > area.right()) break;
            if (is_checkpoint) {
                paint_glyph(painter, QRectF(x - 2.5, area.bottom() - 9, 10, 10), mark.glyph,
                            color(mark.tone));
            } else {
                const QRectF box(x - 6.5, area.bottom() - 24, 13, 13);
                painter.setRenderHint(QPainter::Antialiasing, false);
                painter.setPen(QPen(blend(color(mark.tone), colors().surface, 0.6), 1, Qt::DotLine));
                painter.drawLine(QLineF(x, area.top(), x, area.bottom()));
                painter.fillRect(box, colors().surface);
                paint_glyph(painter, box, mark.glyph, color(mark.tone));
            }
            // Marks that would cover each other are drawn once. The tool tip has them all.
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
            QToolTip::showText(help->globalPos(), plain_tip(text), this);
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
    if (!pressed_at_) return view_.axis().hover(step_meant(event->position()));
    const double x = event->position().x();
    dragged_ = dragged_ || std::abs(x - *pressed_at_) > 4;
    if (dragged_) view_.axis().pan(step_at(*std::exchange(pressed_at_, x)) - step_at(x));
}

void StepCanvas::mouseReleaseEvent(QMouseEvent* event) {
    if (std::exchange(pressed_at_, std::nullopt) && !dragged_)
        view_.axis().pin(step_meant(event->position()));
}

void StepCanvas::wheelEvent(QWheelEvent* event) {
    if (!event->modifiers().testFlag(Qt::ControlModifier)) return event->ignore();
    view_.axis().zoom(std::pow(0.8, event->angleDelta().y() / 120.0), step_meant(event->position()));
}

}  // namespace reins::ui
