// Paints a phase on the timeline: labelled with its name or initial, with waiting time hatched.
#pragma once

#include <QString>
#include <array>

class QPainter;
class QRectF;

namespace reins::ui {

// In the order in which a step runs them.
inline constexpr std::array kPhases = {"load",   "generate", "reward",    "reference",
                                       "update", "evaluate", "checkpoint"};

// Hatches the last `waiting` fraction (0 to 1) of the width. The label is omitted if it does not fit.
void paint_phase(QPainter& painter, const QRectF& box, const QString& phase, double waiting);
void paint_waiting(QPainter& painter, const QRectF& box);

}  // namespace reins::ui
