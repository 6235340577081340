// The style and style sheet of the standard widgets. A widget picks a variant with its "role" property.
#pragma once

#include <QString>

class QStyle;

namespace reins::ui {

struct Colors;

// Fusion, plus painted check boxes, for which a style sheet would need image files.
QStyle* make_style();
QString style_sheet(const Colors& colors, double font_points);

}  // namespace reins::ui
