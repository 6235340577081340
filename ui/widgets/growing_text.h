// A plain-text edit that grows with its text up to a maximum number of lines, then scrolls.
#pragma once

#include <QPlainTextEdit>

namespace reins::ui {

class GrowingText : public QPlainTextEdit {
public:
    explicit GrowingText(int max_lines);

    // Unlike toPlainText(), preserves no-break spaces.
    QString text() const;
    QSize sizeHint() const override;
    QSize minimumSizeHint() const override { return sizeHint(); }

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    int max_lines_;
};

}  // namespace reins::ui
