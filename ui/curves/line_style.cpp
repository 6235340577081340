#include "ui/curves/line_style.h"

#include <QPainter>

#include "ui/curves/value_style.h"
#include "ui/theme/theme.h"

namespace reins::ui {
namespace {

QPainterPath enlarged(const QPainterPath& shape, double factor) {
    return QTransform::fromScale(factor, factor).map(shape);
}

LineStyle shaped_style(const QColor& ink, const QPainterPath& shape) {
    return {ink, enlarged(shape, 1.2), ink, enlarged(shape, 1.4), true};
}

QPainterPath held_out_diamond() {
    return enlarged(value_shape(3), 1.3);
}

}  // namespace

// The first colour and the diamond are the shown run's. Five colours and eleven shapes make 55 pairs.
LineStyle run_style(std::optional<int> place) {
    if (!place) return {colors().accent, {}, colors().accent, held_out_diamond()};
    const int shape = *place % 11;
    return shaped_style(value_color(1 + *place % 5), value_shape(shape < 3 ? shape : shape + 1));
}

LineStyle line_style(const app::Line& line, const app::CurveView& view) {
    using Kind = app::Line::Kind;
    const Colors& c = colors();
    if (line.kind == Kind::OtherRun) return run_style(static_cast<int>(line.place));
    if (line.kind == Kind::SplitValue) return shaped_style(value_color(line.place), value_shape(line.place));
    if (line.kind == Kind::Set) {
        const QColor ink = set_color(line.place, view.is_split() || view.is_overlaid());
        const QPainterPath shape = enlarged(set_shape(line.place), 1.2);
        return {ink, shape, ink, shape};
    }
    if (view.is_overlaid()) return run_style(std::nullopt);
    // Beside the curves of a split, one over all samples is grey, or it would be taken for a value's.
    if (view.is_split()) return {c.muted, {}, c.muted, enlarged(value_shape(0), 1.4), true};
    return {c.accent, {}, c.held_out, held_out_diamond()};
}

void paint_swatch(QPainter& painter, QPointF center, const LineStyle& style) {
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(center);
    painter.setPen(QPen(style.ink, 2, Qt::SolidLine, Qt::RoundCap));
    painter.drawLine(-10, 0, 10, 0);
    painter.fillPath(enlarged(style.shape, 1.3), style.ink);
    painter.restore();
}

}  // namespace reins::ui
