#include "ui/widgets/combo_box.h"

#include <QPainter>
#include <QStyledItemDelegate>
#include <QWheelEvent>

#include "ui/theme/icon.h"

namespace reins::ui {

ComboBox::ComboBox() {
    setFocusPolicy(Qt::StrongFocus);
    setSizeAdjustPolicy(AdjustToContents);
    setItemDelegate(new QStyledItemDelegate(this));
}

void ComboBox::paintEvent(QPaintEvent* event) {
    QComboBox::paintEvent(event);
    QPainter painter(this);
    paint_icon(painter, QRectF(width() - 24, 0, 16, height()), Icon::Down, colors().muted);
}

void ComboBox::wheelEvent(QWheelEvent* event) {
    event->ignore();
}

}  // namespace reins::ui
