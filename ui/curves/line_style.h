// The colour and markers that identify a line on the plots and in their legends. Orange means eval, so no
// line has it.
#pragma once

#include <QColor>
#include <optional>

#include "app/curves/curve_view.h"
#include "ui/curves/strokes.h"
#include "ui/widgets/state_badge.h"

class QPainter;

namespace reins::ui {

struct LineStyle {
    QColor color;
    std::optional<Marker> marker;  // along the training line; the shown run has none
    Marker eval;
};

// Colours and shapes repeat at different rates, so the first 84 styles all differ.
LineStyle nth_style(qsizetype index);
// The style of the overlaid run at `index`, or of the shown run if `index` is empty.
LineStyle run_style(std::optional<int> index);
// The style of a named eval set. Grey where colour tells other lines apart.
LineStyle eval_set_style(qsizetype index, bool grey);
// The first tools differ in colour from the first eval sets and split values.
LineStyle tool_style(qsizetype index);
LineStyle line_style(const app::Line& line, const app::CurveView& view);
// Staggers the markers of different lines, for draw_markers().
double marker_shift(qsizetype style_index);
// `text` beside the marker of the shown run's eval values.
Badge eval_badge(const app::CurveView& view, const QString& text);
// Paints a short line with its marker, for a legend.
void paint_swatch(QPainter& painter, QPointF center, const LineStyle& style);

}  // namespace reins::ui
