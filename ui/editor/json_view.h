// An editable JSON view of the draft, kept in sync with the form.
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

    // Why the text is not valid JSON, or empty if it is. While it is invalid, the draft keeps the last valid
    // text.
    const QString& error() const { return error_; }

signals:
    void error_changed();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void on_text_changed();
    void show_draft();
    void set_error(const QString& error);

    app::ConfigDraft& draft_;
    QPlainTextEdit* text_;
    Banner* error_banner_;
    Banner* restore_banner_;
    QString error_;
    QString last_text_;       // the text as it was last parsed or set
    QString discarded_text_;  // invalid text that was replaced by an edit elsewhere
    bool typing_ = false;
};

}  // namespace reins::ui
