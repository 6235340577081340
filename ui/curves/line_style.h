// The colour and marker shapes that identify a line on the plots and in their legends.
#pragma once

#include <QColor>
#include <QPainterPath>
#include <optional>

#include "app/curves/curve_view.h"

class QPainter;

namespace reins::ui {

struct LineStyle {
    QColor color;
    QPainterPath shape;  // the marker along the line; empty for the shown run
    QColor eval_color;
    QPainterPath eval_shape;
    bool eval_hollow = false;
};

LineStyle line_style(const app::Line& line, const app::CurveView& view);
// The style of the overlaid run at `index`, or of the shown run if `index` is empty.
LineStyle run_style(std::optional<int> index);
// Paints a short line with its marker, for a legend.
void paint_swatch(QPainter& painter, QPointF center, const LineStyle& style);

}  // namespace reins::ui
