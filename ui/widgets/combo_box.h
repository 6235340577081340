// A combo box that ignores the mouse wheel, so that scrolling the page does not change its value.
#pragma once

#include <QComboBox>

namespace reins::ui {

class ComboBox : public QComboBox {
public:
    ComboBox();

protected:
    void paintEvent(QPaintEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
};

}  // namespace reins::ui
