// Paints a phase on the timeline: labelled with its name or initial, with waiting time hatched.
#pragma once

#include <QString>
#include <array>
#include <string>

class QPainter;
class QRectF;

namespace reins::ui {

// In the order in which a step runs them.
inline constexpr std::array kPhases = {"load",      "generate", "tools",    "reward",
                                       "reference", "update",   "evaluate", "checkpoint"};

// "generate", or "tools: search" while the rank waits for that tool.
QString phase_name(const std::string& phase, const std::string& tool);

// Hatches the last `waiting` fraction (0 to 1) of the width. The label is omitted if it does not fit.
void paint_phase(QPainter& painter, const QRectF& box, const QString& phase, double waiting,
                 const QString& full_name = {});
void paint_waiting(QPainter& painter, const QRectF& box);

}  // namespace reins::ui
