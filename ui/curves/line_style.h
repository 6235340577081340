// The colour and the shapes by which a line is known, on the plots and in their legends.
#pragma once

#include <QColor>
#include <QPainterPath>
#include <optional>

#include "app/curves/curve_view.h"

class QPainter;

namespace reins::ui {

struct LineStyle {
    QColor ink;
    QPainterPath shape;  // along the line; empty for the shown run
    QColor held_out_ink;
    QPainterPath held_out_shape;
    bool held_out_hollow = false;
};

LineStyle line_style(const app::Line& line, const app::CurveView& view);
// Of an overlaid run at this place, or with none of the run that they are laid over.
LineStyle run_style(std::optional<int> place);
// A short line with its shape, for a legend.
void paint_swatch(QPainter& painter, QPointF center, const LineStyle& style);

}  // namespace reins::ui
