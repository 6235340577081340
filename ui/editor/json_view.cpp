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
      broken_(new Banner("Revert")),
      displaced_(new Banner("Bring it back")) {
    text_->setObjectName("json");
    text_->setAccessibleName("The configuration as JSON");
    text_->setTabChangesFocus(true);
    text_->document()->setDocumentMargin(10);
    text_->installEventFilter(this);
    highlight_json(text_);
    setFocusProxy(text_);
    broken_->findChild<QPushButton*>()->setObjectName("revert json");
    displaced_->findChild<QPushButton*>()->setObjectName("bring back json");
    // The messages stand under the text, which so does not jump as they come and go.
    QVBoxLayout* column = make_column(this, {0, 0, 14, kPageMargin}, 8);
    column->addWidget(text_, 1);
    column->addWidget(broken_);
    column->addWidget(displaced_);

    connect(text_, &QPlainTextEdit::textChanged, this, &JsonView::take_text);
    connect(&draft, &app::ConfigDraft::changed, this, &JsonView::show_draft);
    connect(broken_, &Banner::action_chosen, this, &JsonView::show_draft);
    connect(displaced_, &Banner::action_chosen, this, [this] {
        displaced_->say({});
        text_->setPlainText(displaced_text_);
        text_->setFocus();
    });
    show_draft();
}

// Once the text has no typing of its own left to undo or redo, the keys reach the draft's history.
bool JsonView::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (event->type() != QEvent::ShortcutOverride) return false;
    const auto* key = static_cast<QKeyEvent*>(event);
    return (key->matches(QKeySequence::Undo) && !text_->document()->isUndoAvailable()) ||
           (key->matches(QKeySequence::Redo) && !text_->document()->isRedoAvailable());
}

void JsonView::take_text() {
    // The highlighter's work counts as a change too.
    const QString text = text_->document()->toRawText().replace(QChar::ParagraphSeparator, '\n');
    if (std::exchange(read_, text) == text) return;
    set_flaw(app::qt(app::flaw_in_object(text.toStdString())));
    if (!flaw_.isEmpty()) return;
    const QScopedValueRollback typing(typing_, true);
    draft_.rewrite(Json::parse(text.toStdString()));
}

void JsonView::show_draft() {
    if (typing_) return;
    if (!flaw_.isEmpty()) {
        displaced_text_ = read_;
        displaced_->say("Your text that was not valid JSON is put aside.", Banner::Level::Warning);
        set_flaw({});
    }
    const int scrolled = text_->verticalScrollBar()->value();
    read_ = app::qt(to_pretty(draft_.document()));
    const QSignalBlocker not_typed(text_);
    text_->setPlainText(read_);
    text_->verticalScrollBar()->setValue(scrolled);
}

void JsonView::set_flaw(const QString& flaw) {
    if (std::exchange(flaw_, flaw) == flaw) return;
    broken_->say(flaw.isEmpty() ? flaw : flaw + " The form keeps the last valid text.");
    restyle(text_, "refused", !flaw.isEmpty());
    emit flaw_changed();
}

}  // namespace reins::ui
