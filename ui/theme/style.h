// How the standard widgets look. A widget picks a variant with its "role" property.
#pragma once

#include <QString>

class QStyle;

namespace reins::ui {

struct Colors;

// Fusion, with the marks that a style sheet could only take from image files.
QStyle* make_style();
QString style_sheet(const Colors& colors, double font_points);

}  // namespace reins::ui
