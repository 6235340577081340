#include "ui/widgets/choice.h"

#include <QPainter>
#include <QStyledItemDelegate>
#include <QWheelEvent>

#include "ui/theme/glyph.h"

namespace reins::ui {

Choice::Choice() {
    setFocusPolicy(Qt::StrongFocus);
    setSizeAdjustPolicy(AdjustToContents);
    setItemDelegate(new QStyledItemDelegate(this));
}

void Choice::paintEvent(QPaintEvent* event) {
    QComboBox::paintEvent(event);
    QPainter painter(this);
    paint_glyph(painter, QRectF(width() - 24, 0, 16, height()), Glyph::Down, colors().muted);
}

void Choice::wheelEvent(QWheelEvent* event) {
    event->ignore();
}

}  // namespace reins::ui
