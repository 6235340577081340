// How a phase is drawn on the timeline. It carries its name or first letter, and waiting is hatched.
#pragma once

#include <QString>
#include <array>

class QPainter;
class QRectF;

namespace reins::ui {

// In the order of a step.
inline constexpr std::array kPhases = {"load",   "generate", "reward",    "reference",
                                       "update", "evaluate", "checkpoint"};

// The last `waiting` of its width, from 0 to 1, is hatched. Words are left out where they do not fit.
void paint_phase(QPainter& painter, const QRectF& box, const QString& phase, double waiting);
void paint_waiting(QPainter& painter, const QRectF& box);

}  // namespace reins::ui
