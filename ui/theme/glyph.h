// The icons. They are painted, so they take the theme's colours and stay sharp at any scale.
#pragma once

#include <QIcon>

#include "ui/theme/theme.h"

class QPainter;

namespace reins::ui {

enum class Glyph {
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
    Search,
    Undo,
    Redo
};

void paint_glyph(QPainter& painter, const QRectF& box, Glyph glyph, const QColor& ink);
QIcon glyph_icon(Glyph glyph, Tone tone = Tone::Text);

}  // namespace reins::ui
