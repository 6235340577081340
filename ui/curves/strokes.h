// Fast drawing of lines with about one point per pixel. Qt's general stroker takes half a second for a noisy
// line.
#pragma once

#include <QColor>
#include <QPointF>
#include <vector>

class QPainter;

namespace reins::ui {

// A line's vertical extent at one x, in pixels: a point, or the range from `top` to `bottom`. NaN makes a
// gap.
struct PixelSpan {
    double x;
    double top;
    double bottom;
};
using PixelSpans = std::vector<PixelSpan>;

struct Stroke {
    QColor color;
    double width = 0;  // 0 is a cosmetic pen: the thinnest line, and the fastest
    bool dashed = false;
};

struct Marker {
    qsizetype shape = 0;  // for value_shape()
    double scale = 1;
    QColor color;
    bool hollow = false;
};

void draw_line(QPainter& painter, const PixelSpans& line, const Stroke& stroke);
// Fills the area between the spans' `top` and `bottom` edges.
void draw_band(QPainter& painter, const PixelSpans& band, const QColor& color);
// Returns the envelope of `lines`, with one span per pixel from `left` to `right`.
PixelSpans envelope_of(const std::vector<PixelSpans>& lines, int left, int right);
void draw_marker(QPainter& painter, QPointF center, const Marker& marker);
// Draws `marker` at each span, or at `max_count` evenly spaced spans. `shift`, from 0 to 1, offsets them
// along the line.
void draw_markers(QPainter& painter, const PixelSpans& line, const Marker& marker, size_t max_count,
                  double shift = 0.5);

}  // namespace reins::ui
