// Draws lines of a point or so to each pixel. Qt's general stroker takes half a second for a noisy one.
#pragma once

#include <QColor>
#include <QPainterPath>
#include <vector>

class QPainter;

namespace reins::ui {

// Where a line passes one x, in pixels: a point, or all from `top` to `bottom`. NaN breaks the line.
struct Pass {
    double x;
    double top;
    double bottom;
};
using Passes = std::vector<Pass>;

struct Stroke {
    QColor ink;
    double width = 0;  // 0 is the thinnest line of the device, and the fastest
    bool dashed = false;
};

void draw_line(QPainter& painter, const Passes& line, const Stroke& stroke);
// Fills from `top` to `bottom`, from one pass to the next.
void draw_band(QPainter& painter, const Passes& band, const QColor& ink);
// One line that covers all of these, with a pass at each pixel from `left` to `right`.
Passes hull_of(const std::vector<Passes>& lines, int left, int right);
// At each pass, or at `most` of them that are evenly spread. `shift`, from 0 to 1, moves those along.
void draw_shapes(QPainter& painter, const Passes& line, const QPainterPath& shape, size_t most,
                 double shift = 0.5);

}  // namespace reins::ui
