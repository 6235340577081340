// One plot of compared groups: a line for each group's mean, in a band of one standard deviation.
#pragma once

#include <optional>

#include "app/compare/group_readout.h"
#include "ui/curves/line_style.h"
#include "ui/curves/themed_plot.h"

namespace reins::ui {

class GroupPlot : public ThemedPlot {
public:
    // Draws the readout's plot number `index`.
    GroupPlot(app::GroupReadout& readout, size_t index);

    const app::GroupsPlotted::Plot& plot() const { return readout_.plotted().plots.at(index_); }

protected:
    void prepare(QSize size) override;
    void draw_data(QPainter& painter) const override;
    void draw_cursor(QPainter& painter) const override;

    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* /*event*/) override {}
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Pointed {
        size_t group;
        int step;
    };

    LineStyle style_of(size_t group) const;
    QPointF position_of(const app::GroupPoint& point) const;
    PixelSpans spans_of(const app::GroupLine& line) const;
    void draw_deviation(QPainter& painter, size_t group) const;
    void draw_mean(QPainter& painter, size_t group, double width, size_t markers) const;
    void draw_name(QPainter& painter, size_t group) const;
    std::optional<Pointed> nearest_point(QPointF position) const;
    std::optional<int> neighbouring_step(bool forwards) const;

    app::GroupReadout& readout_;
    size_t index_;
    bool is_crowded_ = false;  // then lines are thin, and only a highlighted group has its band
    std::optional<size_t> pointed_group_;
};

}  // namespace reins::ui
