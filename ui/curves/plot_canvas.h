// What every plot has: themed axes, a drawing that is made only when it is seen, and a cursor over that.
#pragma once

#include <qcustomplot.h>

#include <utility>
#include <vector>

#include "app/curves/curve_view.h"

namespace reins::ui {

class PlotCanvas : public QCustomPlot {
public:
    // Draws again at the next paint, so a plot that is out of view costs nothing.
    void invalidate();
    // At the painter's origin, without the cursor.
    void draw_for_export(QCPPainter& painter, QSize size);
    // Asks for what it lacks, as if it were in view. True if it lacks nothing.
    virtual bool fetch() { return true; }
    // For a legend.
    virtual std::vector<app::Line> lines() const { return {}; }

protected:
    explicit PlotCanvas(app::CurveView& view);

    // Sets the axes' ranges, for a plot of this size.
    virtual void prepare(QSize size) = 0;
    virtual void draw_data(QPainter& painter) const = 0;
    // Over the buffered drawing, so that moving the cursor draws no curve again.
    virtual void draw_cursor(QPainter& painter) const = 0;

    // With some room at both ends. An empty range, with `low` over `high`, becomes 0 to 1.
    static void fit_range(QCPAxis& axis, double low, double high);
    // In pixels, held to what a painter can take. NaN for a value that the axis has no place for.
    static double place_on(const QCPAxis& axis, double value);
    void draw_notice(QPainter& painter, const QString& text) const;

    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void leaveEvent(QEvent* event) override;

    app::CurveView& view_;

private:
    class DataLayer;

    void apply_theme();

    bool stale_ = true;
};

}  // namespace reins::ui
