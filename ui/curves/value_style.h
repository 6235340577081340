// How each value of a split is drawn: a colour, and a shape of its own, so that colour never stands alone.
#pragma once

#include <QColor>
#include <QPainterPath>

namespace reins::ui {

// By the value's place in the legend.
QColor value_color(qsizetype place);
// About 6 wide, around the origin.
QPainterPath value_shape(qsizetype place);
// Likewise for a named held-out set, unlike the training line and the held-out diamond. Grey in a split.
QColor set_color(qsizetype place, bool in_split);
QPainterPath set_shape(qsizetype place);

}  // namespace reins::ui
