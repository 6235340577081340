#include "ui/editor/json_view.h"

#include <QPlainTextEdit>
#include <QScopedValueRollback>
#include <QScrollBar>

#include "app/editor/config_draft.h"
#include "app/editor/field_text.h"
#include "app/widgets/formatting.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/json_highlighter.h"

namespace reins::ui {

JsonView::JsonView(app::ConfigDraft& draft)
    : draft_(draft),
      text_(new QPlainTextEdit),
      error_banner_(new Banner("Revert")),
      restore_banner_(new Banner("Restore")) {
    text_->setObjectName("json");
    text_->setAccessibleName("The configuration as JSON");
    text_->setTabChangesFocus(true);
    text_->document()->setDocumentMargin(10);
    text_->installEventFilter(this);
    highlight_json(text_);
    setFocusProxy(text_);
    error_banner_->findChild<QPushButton*>()->setObjectName("revert json");
    restore_banner_->findChild<QPushButton*>()->setObjectName("bring back json");
    // The banners are below the text, so that the text does not jump when they appear.
    QVBoxLayout* column = make_column(this, {0, 0, 14, kPageMargin}, 8);
    column->addWidget(text_, 1);
    column->addWidget(error_banner_);
    column->addWidget(restore_banner_);

    connect(text_, &QPlainTextEdit::textChanged, this, &JsonView::on_text_changed);
    connect(&draft, &app::ConfigDraft::changed, this, &JsonView::show_draft);
    connect(error_banner_, &Banner::action_triggered, this, &JsonView::show_draft);
    connect(restore_banner_, &Banner::action_triggered, this, [this] {
        restore_banner_->show_message({});
        text_->setPlainText(discarded_text_);
        text_->setFocus();
    });
    show_draft();
}

// Once the editor has nothing left to undo or redo, the shortcuts go to the draft's history.
bool JsonView::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (event->type() != QEvent::ShortcutOverride) return false;
    const auto* key = static_cast<QKeyEvent*>(event);
    return (key->matches(QKeySequence::Undo) && !text_->document()->isUndoAvailable()) ||
           (key->matches(QKeySequence::Redo) && !text_->document()->isRedoAvailable());
}

void JsonView::on_text_changed() {
    // The highlighter also triggers textChanged, so compare with the previous text.
    const QString text = text_->document()->toRawText().replace(QChar::ParagraphSeparator, '\n');
    if (std::exchange(last_text_, text) == text) return;
    set_error(app::qt(app::json_object_error(text.toStdString())));
    if (!error_.isEmpty()) return;
    const QScopedValueRollback typing(typing_, true);
    draft_.rewrite(Json::parse(text.toStdString()));
}

void JsonView::show_draft() {
    if (typing_) return;
    if (!error_.isEmpty()) {
        discarded_text_ = last_text_;
        restore_banner_->show_message("Your text was not valid JSON, and has been set aside.",
                                      Banner::Level::Warning);
        set_error({});
    }
    const int scrolled = text_->verticalScrollBar()->value();
    last_text_ = app::qt(to_pretty(draft_.document()));
    const QSignalBlocker blocker(text_);
    text_->setPlainText(last_text_);
    text_->verticalScrollBar()->setValue(scrolled);
}

void JsonView::set_error(const QString& error) {
    if (std::exchange(error_, error) == error) return;
    error_banner_->show_message(error.isEmpty() ? error : error + " The form keeps the last valid text.");
    set_style_property(text_, "refused", !error.isEmpty());
    emit error_changed();
}

}  // namespace reins::ui
