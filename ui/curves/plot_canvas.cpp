#include "ui/curves/plot_canvas.h"

namespace reins::ui {

PlotCanvas::PlotCanvas(app::CurveView& view) : view_(view) {
    connect(&view, &app::CurveView::restarted, this, &PlotCanvas::invalidate);
    connect(&view, &app::CurveView::changed, this, &PlotCanvas::invalidate);
    connect(&view.axis(), &app::StepAxis::range_changed, this, &PlotCanvas::invalidate);
    connect(&view.axis(), &app::StepAxis::cursor_changed, this, qOverload<>(&QWidget::update));
}

void PlotCanvas::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
    view_.axis().follow_run();
}

void PlotCanvas::leaveEvent(QEvent* /*event*/) {
    view_.axis().hover(std::nullopt);
}

}  // namespace reins::ui
