// Categorical colours, and marker shapes, so that colour is never the only cue.
#pragma once

#include <QColor>
#include <QPainterPath>

namespace reins::ui {

inline constexpr int kValueShapes = 12;

QColor value_color(qsizetype index);
// About 6 pixels wide, centred on the origin.
QPainterPath value_shape(qsizetype index);

}  // namespace reins::ui
