#include "ui/editor/draft_pane.h"

#include <QCheckBox>
#include <QKeyEvent>
#include <QLineEdit>
#include <QStackedWidget>
#include <QTabBar>
#include <QToolButton>

#include "app/editor/config_draft.h"
#include "app/editor/setting_search.h"
#include "ui/editor/json_view.h"
#include "ui/editor/setting_field.h"
#include "ui/editor/settings_form.h"
#include "ui/theme/icon.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

DraftPane::DraftPane(app::ConfigDraft& draft)
    : views_(make_tab_bar("views", {"Basics", "All settings", "JSON"})),
      search_(new QLineEdit),
      changed_only_(new QCheckBox("Changed only")),
      form_(new SettingsForm(draft)),
      json_(new JsonView(draft)) {
    QVBoxLayout* column = make_column(this, {}, 10);
    column->addLayout(make_bar(draft));
    auto* pages = new QStackedWidget;
    column->addWidget(pages, 1);
    pages->addWidget(form_);
    pages->addWidget(json_);

    const auto apply_filter = [this] {
        form_->set_filter({.search = search_->text(),
                           .changed_only = changed_only_->isChecked(),
                           .basics_only = form_view_ == Basics});
    };
    views_->setCurrentIndex(form_view_);
    connect(views_, &QTabBar::currentChanged, this, [this, pages, apply_filter](int view) {
        const bool is_form = view != JsonText;
        pages->setCurrentIndex(is_form ? 0 : 1);
        search_->setVisible(is_form);
        changed_only_->setVisible(is_form);
        if (is_form && std::exchange(form_view_, static_cast<View>(view)) != view) apply_filter();
    });
    connect(form_, &SettingsForm::all_settings_requested, this, [this] { show_view(AllSettings); });
    connect(json_, &JsonView::error_changed, this, [this] {
        views_->setTabIcon(JsonText,
                           json_->error().isEmpty() ? QIcon() : make_icon(Icon::Alert, ColorRole::Danger));
    });
    connect(search_, &QLineEdit::textChanged, this, apply_filter);
    connect(changed_only_, &QCheckBox::toggled, this, apply_filter);
    connect(search_, &QLineEdit::returnPressed, form_, &SettingsForm::focus_first_field);
}

QLayout* DraftPane::make_bar(app::ConfigDraft& draft) {
    search_->setObjectName("search settings");
    search_->setAccessibleName("Search the settings");
    search_->setPlaceholderText("Search (TRL names too)");
    search_->setToolTip(
        "Ctrl+F. TRL's and verl's names work too. Enter goes to the first match, and Esc clears the search.");
    search_->addAction(make_icon(Icon::Search, ColorRole::Muted), QLineEdit::LeadingPosition);
    search_->setMaximumWidth(260);
    changed_only_->setObjectName("changed only");
    changed_only_->setToolTip("Show only the settings that differ from their defaults (Ctrl+Shift+F)");
    QToolButton* undo = make_tool_button("undo", make_icon(Icon::Undo), "Undo (Ctrl+Z)", "flat");
    QToolButton* redo = make_tool_button("redo", make_icon(Icon::Redo), "Redo (Ctrl+Shift+Z)", "flat");
    connect(undo, &QToolButton::clicked, &draft, &app::ConfigDraft::undo);
    connect(redo, &QToolButton::clicked, &draft, &app::ConfigDraft::redo);
    const auto update_undo_buttons = [undo, redo, &draft] {
        undo->setEnabled(draft.can_undo());
        redo->setEnabled(draft.can_redo());
    };
    connect(&draft, &app::ConfigDraft::changed, this, update_undo_buttons);
    update_undo_buttons();

    QHBoxLayout* row = make_row(nullptr, {0, 0, 14, 0}, 12);
    row->addWidget(views_);
    row->addStretch(1);
    row->addWidget(search_, 20);
    row->addWidget(changed_only_);
    QHBoxLayout* history = make_row(nullptr, {}, 0);
    history->addWidget(undo);
    history->addWidget(redo);
    row->addLayout(history);
    return row;
}

void DraftPane::keyPressEvent(QKeyEvent* event) {
    event->key() == Qt::Key_Escape ? search_->clear() : QWidget::keyPressEvent(event);
}

void DraftPane::reveal(const std::string& key) {
    const Setting* setting = find_setting(key);
    show_view(setting != nullptr && !app::is_basic(*setting) ? AllSettings : form_view_);
    clear_filter();
    form_->reveal(key);
}

void DraftPane::clear_filter() {
    search_->clear();
    changed_only_->setChecked(false);
}

void DraftPane::show_view(View view) {
    views_->setCurrentIndex(view);
}

void DraftPane::show_json(bool shown) {
    show_view(shown ? JsonText : form_view_);
    if (shown) json_->setFocus();
}

void DraftPane::toggle_json() {
    show_json(views_->currentIndex() != JsonText);
}

void DraftPane::search() {
    show_json(false);
    search_->setFocus(Qt::ShortcutFocusReason);
}

void DraftPane::toggle_changed_only() {
    show_json(false);
    changed_only_->setFocus();
    changed_only_->toggle();
}

void DraftPane::reset_field() {
    if (SettingField* field = form_->focused_field()) field->reset();
}

void DraftPane::sweep_field() {
    if (SettingField* field = form_->focused_field()) field->toggle_sweep();
}

}  // namespace reins::ui
