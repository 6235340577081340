// Keeps the tab order in reading order when widgets are added after their neighbours.
#pragma once

#include <QLayout>
#include <QWidget>

namespace reins::ui {

// Chains the focusable widgets of `layout` after `previous`, depth first. Returns the last widget in the
// chain.
inline QWidget* chain_tab_order(QLayout* layout, QWidget* previous) {
    for (int i = 0; layout != nullptr && i < layout->count(); ++i) {
        QWidget* widget = layout->itemAt(i)->widget();
        if (widget != nullptr && (widget->focusPolicy() & Qt::TabFocus) != 0) {
            QWidget::setTabOrder(previous, widget);
            previous = widget;
        }
        previous =
            chain_tab_order(widget != nullptr ? widget->layout() : layout->itemAt(i)->layout(), previous);
    }
    return previous;
}

}  // namespace reins::ui
