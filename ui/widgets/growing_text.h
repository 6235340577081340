// A plain-text box as tall as its text, up to a limit from which it scrolls.
#pragma once

#include <QPlainTextEdit>

namespace reins::ui {

class GrowingText : public QPlainTextEdit {
public:
    explicit GrowingText(int most_lines);

    // Unlike toPlainText(), it keeps no-break spaces.
    QString text() const;
    QSize sizeHint() const override;
    QSize minimumSizeHint() const override { return sizeHint(); }

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    int most_lines_;
};

}  // namespace reins::ui
