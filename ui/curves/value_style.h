// The colour and marker shape of each value of a split. The shapes differ, so that colour is never the only
// cue.
#pragma once

#include <QColor>
#include <QPainterPath>

namespace reins::ui {

// `index` is the value's position in the legend.
QColor value_color(qsizetype index);
// About 6 pixels wide, centred on the origin.
QPainterPath value_shape(qsizetype index);
// The style of a named eval set, distinct from the training line and the eval diamond. Grey in a split.
QColor set_color(qsizetype index, bool in_split);
QPainterPath set_shape(qsizetype index);

}  // namespace reins::ui
