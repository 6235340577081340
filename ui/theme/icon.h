// The icons. They are drawn with QPainter, so they follow the theme's colours and stay sharp at any scale.
#pragma once

#include <QIcon>

#include "ui/theme/theme.h"

class QPainter;

namespace reins::ui {

enum class Icon {
    Dot,
    Diamond,
    Ring,
    Hollow,
    Play,
    Pause,
    Square,
    Check,
    Cross,
    Alert,
    Clock,
    Plus,
    Flag,
    Down,
    Right,
    Folder,
    Curve,
    Table,
    Search,
    Undo,
    Redo
};

void paint_icon(QPainter& painter, const QRectF& box, Icon icon, const QColor& color);
QIcon make_icon(Icon icon, ColorRole color_role = ColorRole::Text);

}  // namespace reins::ui
