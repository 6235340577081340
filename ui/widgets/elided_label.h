// One line of plain text, elided to fit, after an optional grey prefix.
#pragma once

#include <QWidget>

namespace reins::ui {

class ElidedLabel : public QWidget {
public:
    ElidedLabel();

    void set_text(const QString& prefix, const QString& text = {});
    QSize sizeHint() const override { return {0, fontMetrics().height()}; }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QString prefix_;
    QString text_;
};

}  // namespace reins::ui
