// A plot on the shared x axis, with zooming, a cursor and markers for the run's events.
#pragma once

#include "ui/curves/plot_canvas.h"
#include "ui/widgets/state_badge.h"

namespace reins::ui {

Badge event_badge(app::AxisMarks::Kind kind);

class StepCanvas : public PlotCanvas {
protected:
    using PlotCanvas::PlotCanvas;

    void fit_x_range(int width);
    double pixel_of(double step) const;
    double step_at(double pixel) const;
    // The step that pointing at `position` selects.
    virtual double snapped_step(QPointF position) const { return step_at(position.x()); }
    void draw_marks(QPainter& painter) const;

    void draw_cursor(QPainter& painter) const override;
    bool event(QEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;

private:
    std::optional<double> pressed_at_;
    bool dragged_ = false;
};

}  // namespace reins::ui
