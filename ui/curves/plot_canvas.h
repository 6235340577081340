// The drawing of one metric: its curve, or one for each value of a split, and the marks over them.
#pragma once

#include <qcustomplot.h>

#include "ui/curves/curve.h"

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
    const std::vector<Curve>& curves() const { return curves_; }

    const std::vector<Curve>& set_curves() const { return set_curves_; }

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
    void start_again();
    void drop_curves();
    std::vector<const Curve*> all_curves() const;
    void take_new_points();
    void fit_ranges();
    bool is_in_split() const;
    std::optional<double> target() const;
    void paint_marks(QPainter& painter) const;
    void paint_cursor(QPainter& painter) const;

    QString metric_;
    app::AttachedRun& run_;
    app::StepAxis& axis_;
    bool is_count_;  // of mishaps, which smoothing would turn into fractions
    double smoothing_ = 0;
    std::vector<Curve> curves_;
    std::vector<Curve> set_curves_;  // one for each of the history's sets
    QStringList values_;             // of the split, one for each curve; empty if the metric is drawn whole
    bool stale_ = true;
    double drag_x_ = 0;
    bool dragged_ = false;
};

}  // namespace reins::ui
