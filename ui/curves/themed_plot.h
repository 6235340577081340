// The base of every plot: themed axes, drawing that is deferred until the plot is visible, and a cursor on
// top.
#pragma once

#include <qcustomplot.h>

namespace reins::ui {

class ThemedPlot : public QCustomPlot {
public:
    // Redraws at the next paint, so a plot that is out of view costs nothing.
    void invalidate();
    // Draws at the painter's origin, without the cursor.
    void draw_for_export(QCPPainter& painter, QSize size);

protected:
    ThemedPlot();

    // Sets the axes' ranges, for a plot of this size.
    virtual void prepare(QSize size) = 0;
    virtual void draw_data(QPainter& painter) const = 0;
    // Draws over the buffered plot, so that moving the cursor redraws no curve.
    virtual void draw_cursor(QPainter& painter) const = 0;

    // Pads both ends. An empty range (`low` > `high`) becomes 0 to 1.
    static void fit_range(QCPAxis& axis, double low, double high);
    // Clamped to coordinates that QPainter can handle. NaN for a value that the axis cannot show.
    static double to_pixel(const QCPAxis& axis, double value);
    void draw_notice(QPainter& painter, const QString& text) const;

    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;

private:
    class DataLayer;

    void apply_theme();

    bool stale_ = true;
};

}  // namespace reins::ui
