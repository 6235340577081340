// The drawing of one metric: raw and smoothed lines, held-out points, and the marks over them.
#pragma once

#include <qcustomplot.h>

#include "app/metric_history.h"

namespace reins::app {
class AttachedRun;
class StepAxis;
}  // namespace reins::app

namespace reins::ui {

class PlotCanvas : public QCustomPlot {
public:
    PlotCanvas(QString metric, app::AttachedRun& run, app::StepAxis& axis);

    // Draws again at the next paint, so a plot that is out of view costs nothing.
    void invalidate();
    void set_smoothing(double keep);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    void apply_theme();
    void take_new_points();
    void fit_ranges();
    std::optional<double> target() const;
    void paint_marks(QPainter& painter) const;
    void paint_cursor(QPainter& painter) const;

    QString metric_;
    app::AttachedRun& run_;
    app::StepAxis& axis_;
    QCPGraph* raw_;
    QCPGraph* smoothed_;
    QCPGraph* held_out_;
    app::Smoother smoother_;
    QList<double> not_finite_steps_;
    bool stale_ = true;
    double drag_x_ = 0;
    bool dragged_ = false;
};

}  // namespace reins::ui
