#include "ui/curves/line_style.h"

#include <QPainter>

#include "ui/curves/value_style.h"
#include "ui/theme/theme.h"

namespace reins::ui {
namespace {

QPainterPath enlarged(const QPainterPath& shape, double factor) {
    return QTransform::fromScale(factor, factor).map(shape);
}

LineStyle shaped_style(const QColor& color, const QPainterPath& shape) {
    return {color, enlarged(shape, 1.2), color, enlarged(shape, 1.4), true};
}

QPainterPath eval_diamond() {
    return enlarged(value_shape(3), 1.3);
}

}  // namespace

// The first colour and the diamond are reserved for the shown run. The other five colours and eleven shapes
// give 55 styles.
LineStyle run_style(std::optional<int> index) {
    if (!index) return {colors().accent, {}, colors().accent, eval_diamond()};
    const int shape = *index % 11;
    return shaped_style(value_color(1 + *index % 5), value_shape(shape < 3 ? shape : shape + 1));
}

LineStyle line_style(const app::Line& line, const app::CurveView& view) {
    using Kind = app::Line::Kind;
    const Colors& c = colors();
    if (line.kind == Kind::OtherRun) return run_style(static_cast<int>(line.style_index));
    if (line.kind == Kind::SplitValue)
        return shaped_style(value_color(line.style_index), value_shape(line.style_index));
    if (line.kind == Kind::Set) {
        const QColor color = set_color(line.style_index, view.is_split() || view.is_overlaid());
        const QPainterPath shape = enlarged(set_shape(line.style_index), 1.2);
        return {color, shape, color, shape};
    }
    if (view.is_overlaid()) return run_style(std::nullopt);
    // In a split, the curve over all samples is grey, so that it is not mistaken for one value's curve.
    if (view.is_split()) return {c.muted, {}, c.muted, enlarged(value_shape(0), 1.4), true};
    return {c.accent, {}, c.eval, eval_diamond()};
}

void paint_swatch(QPainter& painter, QPointF center, const LineStyle& style) {
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(center);
    painter.setPen(QPen(style.color, 2, Qt::SolidLine, Qt::RoundCap));
    painter.drawLine(-10, 0, 10, 0);
    painter.fillPath(enlarged(style.shape, 1.3), style.color);
    painter.restore();
}

}  // namespace reins::ui
