// Keeps the Tab key in reading order where widgets are added after their neighbours.
#pragma once

#include <QLayout>
#include <QWidget>

namespace reins::ui {

// Chains what takes focus in `layout`, depth first, after `previous`. Returns the last in the chain.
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
