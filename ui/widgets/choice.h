// A drop-down list that a page can be scrolled over without changing it.
#pragma once

#include <QComboBox>

namespace reins::ui {

class Choice : public QComboBox {
public:
    Choice();

protected:
    void paintEvent(QPaintEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
};

}  // namespace reins::ui
