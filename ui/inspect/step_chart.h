// A card with one or two short lines by step: the first solid and blue, the second dashed and orange.
#pragma once

#include <QFrame>
#include <array>
#include <optional>

#include "app/curves/step_means.h"

namespace reins::ui {

class StepChart : public QFrame {
public:
    struct Line {
        QString name;  // empty if the line is unused
        app::Series points;
    };

    explicit StepChart(const QString& title);

    void set_lines(Line first, Line second);
    const std::array<Line, 2>& lines() const { return lines_; }
    // Sets the step whose values the legend shows, unless the mouse is over another step. Empty means the
    // last step.
    void set_step(std::optional<int> step);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QRectF plot() const;
    QPointF position_of(double step, double value) const;
    double step_in_view() const;
    void paint_line(QPainter& painter, size_t index) const;
    void paint_legend(QPainter& painter) const;

    QString title_;
    std::array<Line, 2> lines_;
    QList<double> steps_;  // the union of both lines' steps
    double low_ = 0;
    double high_ = 1;
    std::optional<double> step_;
    std::optional<double> hovered_;
};

}  // namespace reins::ui
