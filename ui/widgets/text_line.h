// One line of plain text that is cut to fit, after an optional lead-in in grey.
#pragma once

#include <QWidget>

namespace reins::ui {

class TextLine : public QWidget {
public:
    TextLine();

    void set_text(const QString& lead, const QString& text = {});
    QSize sizeHint() const override { return {0, fontMetrics().height()}; }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QString lead_;
    QString text_;
};

}  // namespace reins::ui
