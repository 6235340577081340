#include "ui/curves/value_style.h"

#include <array>
#include <cmath>
#include <numbers>

#include "ui/theme/theme.h"

namespace reins::ui {
namespace {

// A polygon whose corners cycle through `radii`. The first corner is `rotation` degrees from straight up.
QPolygonF star_polygon(int corners, const QList<double>& radii, double rotation) {
    QPolygonF polygon;
    for (int i = 0; i < corners; ++i) {
        const double angle = (rotation / 180 + 2.0 * i / corners) * std::numbers::pi;
        polygon << radii[i % radii.size()] * QPointF(std::sin(angle), -std::cos(angle));
    }
    return polygon;
}

}  // namespace

QColor value_color(qsizetype index) {
    // Based on the Okabe-Ito palette, with the pale colours darkened for the light theme.
    constexpr std::array<QRgb, 6> light = {0x0072b2, 0xd55e00, 0x009e73, 0xb8589a, 0x1b1f27, 0xb08a00};
    constexpr std::array<QRgb, 6> dark = {0x56b4e9, 0xf08a3c, 0x2fc79b, 0xdd93bd, 0xf4f4f4, 0xf0e442};
    return (colors().surface.lightness() < 128 ? dark : light).at(index % light.size());
}

QPainterPath value_shape(qsizetype index) {
    static const std::array<QPolygonF, kValueShapes> shapes = {
        star_polygon(24, {2.9}, 0),
        star_polygon(4, {3.7}, 45),
        star_polygon(3, {3.8}, 0),
        star_polygon(4, {3.6}, 0),
        star_polygon(3, {3.8}, 180),
        star_polygon(10, {4.2, 1.9}, 0),
        star_polygon(12, {3.7, 3.7, 1.6}, -18),
        star_polygon(3, {3.8}, 90),
        star_polygon(12, {3.9, 3.9, 1.6}, 27),
        star_polygon(3, {3.8}, 270),
        QPolygonF({{-2.8, -3}, {2.8, -3}, {-2.8, 3}, {2.8, 3}}),
        QPolygonF({{-3, -2.8}, {-3, 2.8}, {3, -2.8}, {3, 2.8}})};
    QPainterPath path;
    path.addPolygon(shapes.at(index));
    path.closeSubpath();
    return path;
}

}  // namespace reins::ui
