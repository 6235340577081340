#include "ui/curves/line_style.h"

#include <QPainter>
#include <array>
#include <cmath>

#include "ui/curves/value_style.h"
#include "ui/theme/theme.h"

namespace reins::ui {
namespace {

constexpr int kLineColors = 7;
constexpr int kDiamondShape = 3;
// For eval sets and tools: all but the shapes of the run's own eval values.
constexpr std::array kNamedShapes = {1, 2, 5, 4, 6, 7, 8, 9, 10, 11};

QColor line_color(qsizetype index) {
    const bool is_dark = colors().surface.lightness() < 128;
    const QColor cyan = is_dark ? 0x6fdcf0 : 0x1a9fc0;
    const QColor olive = is_dark ? 0xc9d94a : 0x7f8c00;
    const QColor violet = is_dark ? 0xa98bff : 0x7a3fd1;
    const std::array<QColor, kLineColors> palette = {
        colors().accent, value_color(2), value_color(3), value_color(4), olive, violet, cyan};
    return palette.at(index % kLineColors);
}

LineStyle shaped_style(const QColor& color, qsizetype shape) {
    return {color, Marker{shape, 1.2, color}, {shape, 1.3, color, true}};
}

}  // namespace

LineStyle nth_style(qsizetype index) {
    return shaped_style(line_color(index), index % kValueShapes);
}

// The first colour is reserved for the shown run.
LineStyle run_style(std::optional<int> index) {
    if (index) return nth_style(1 + *index + *index / (kLineColors - 1));
    return {colors().accent, std::nullopt, nth_style(0).eval};
}

LineStyle eval_set_style(qsizetype index, bool grey) {
    const QColor color = grey ? colors().muted : line_color(1 + index % (kLineColors - 1));
    const Marker marker{kNamedShapes.at(index % kNamedShapes.size()), 1.2, color};
    return {color, marker, marker};
}

LineStyle tool_style(qsizetype index) {
    constexpr std::array palette = {5, 4, 2, 1, 6, 3};
    return shaped_style(line_color(palette.at(index % palette.size())),
                        kNamedShapes.at(index % kNamedShapes.size()));
}

LineStyle line_style(const app::Line& line, const app::CurveView& view) {
    using Kind = app::Line::Kind;
    const Colors& c = colors();
    if (line.kind == Kind::OtherRun) return run_style(static_cast<int>(line.style_index));
    if (line.kind == Kind::SplitValue) return nth_style(line.style_index);
    if (line.kind == Kind::Tool) return tool_style(line.style_index);
    if (line.kind == Kind::Set) return eval_set_style(line.style_index, view.has_coloured_lines());
    if (view.is_overlaid()) return run_style(std::nullopt);
    // In a split, the curve over all samples is grey, so that it is not mistaken for one value's curve.
    if (view.is_split()) return {c.muted, std::nullopt, shaped_style(c.muted, 0).eval};
    return {c.accent, std::nullopt, {kDiamondShape, 1.3, c.eval}};
}

double marker_shift(qsizetype style_index) {
    return std::fmod(0.5 + 0.618 * static_cast<double>(style_index), 1);
}

Badge eval_badge(const app::CurveView& view, const QString& text) {
    return view.has_coloured_lines() ? Badge{Icon::Hollow, ColorRole::Muted, text}
                                     : Badge{Icon::Diamond, ColorRole::Eval, text};
}

void paint_swatch(QPainter& painter, QPointF center, const LineStyle& style) {
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(style.color, 2, Qt::SolidLine, Qt::RoundCap));
    painter.drawLine(center - QPointF(10, 0), center + QPointF(10, 0));
    if (style.marker) draw_marker(painter, center, {style.marker->shape, 1.5, style.color});
    painter.restore();
}

}  // namespace reins::ui
