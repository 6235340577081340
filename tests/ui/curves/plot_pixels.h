// What a plot really shows, read from its pixels.
#pragma once

#include <QImage>

#include "ui/curves/plot_canvas.h"
#include "ui/theme/theme.h"

namespace reins::test {

inline QPoint pixel_of(const ui::PlotCanvas& plot, double x, double y) {
    return QPointF(plot.xAxis->coordToPixel(x), plot.yAxis->coordToPixel(y)).toPoint();
}

// Whether anything is drawn up to `reach` pixels to either side of that point. `picture` is of the plot.
inline bool is_drawn_at(const ui::PlotCanvas& plot, const QImage& picture, double x, double y,
                        int reach = 2) {
    const double scale = static_cast<double>(picture.width()) / plot.width();
    const QPoint middle = pixel_of(plot, x, y) * scale;
    for (int aside = qRound(-reach * scale); aside <= reach * scale; ++aside) {
        const QPoint pixel = middle + QPoint(aside, 0);
        if (picture.rect().contains(pixel) && picture.pixel(pixel) != ui::colors().surface.rgb()) return true;
    }
    return false;
}

}  // namespace reins::test
