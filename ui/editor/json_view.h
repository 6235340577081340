// The draft as JSON, to read and to type in. It and the form follow each other.
#pragma once

#include <QWidget>

class QPlainTextEdit;

namespace reins::app {
class ConfigDraft;
}

namespace reins::ui {

class Banner;

class JsonView : public QWidget {
    Q_OBJECT

public:
    explicit JsonView(app::ConfigDraft& draft);

    // Why the text is not JSON, or empty. The draft then holds the last text that was.
    const QString& flaw() const { return flaw_; }

signals:
    void flaw_changed();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void take_text();
    void show_draft();
    void set_flaw(const QString& flaw);

    app::ConfigDraft& draft_;
    QPlainTextEdit* text_;
    Banner* broken_;
    Banner* displaced_;
    QString flaw_;
    QString read_;            // the text as it was last looked at
    QString displaced_text_;  // a flawed text that an edit elsewhere has replaced
    bool typing_ = false;
};

}  // namespace reins::ui
