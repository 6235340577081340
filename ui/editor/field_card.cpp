#include "ui/editor/field_card.h"

#include <QApplication>

#include "app/editor/config_draft.h"
#include "app/editor/setting_search.h"
#include "app/widgets/formatting.h"
#include "ui/editor/setting_field.h"
#include "ui/theme/icon.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

FieldCard::FieldCard(const QString& title, const std::vector<std::string>& keys, app::ConfigDraft& draft,
                     QWidget* corner)
    : draft_(draft), expand_button_(make_button({}, "quiet")) {
    setProperty("role", "card");
    expand_button_->setObjectName("advanced " + title);
    connect(expand_button_, &QPushButton::clicked, this, [this] { set_expanded(!expanded_); });
    QHBoxLayout* heading = make_row();
    if (corner == nullptr) {
        heading->addWidget(make_label(title, "heading"), 1);
    } else {
        fold_button_ = make_button(title, "fold");
        fold_button_->setObjectName("fold " + title);
        fold_button_->setMinimumWidth(1);
        connect(fold_button_, &QPushButton::clicked, this, [this] { set_folded(!folded_); });
        heading->addWidget(fold_button_);
        heading->addStretch();
        heading->addWidget(corner);
    }

    QVBoxLayout* column = make_column(this, {18, 14, 18, 14});
    column->addLayout(heading);
    for (const std::string& key : keys) fields_ << new SettingField(key, draft);
    for (SettingField* field : fields_) {
        if (!field->is_advanced()) column->addWidget(field);
    }
    column->addWidget(expand_button_, 0, Qt::AlignLeft);
    for (SettingField* field : fields_) {
        if (field->is_advanced()) column->addWidget(field);
    }
    set_expanded(false);
}

void FieldCard::load() {
    for (SettingField* field : fields_) field->load();
    const bool significant = std::ranges::any_of(fields_, [this](const SettingField* field) {
        return field->is_advanced() && draft_.applies(field->key()) && field->is_significant();
    });
    set_expanded(expanded_ || (significant && !had_significant_setting_));
    had_significant_setting_ = significant;
}

void FieldCard::set_expanded(bool expanded) {
    expanded_ = expanded;
    const bool folded = folded_ && !filter_.is_active();
    int advanced = 0;
    int changed = 0;
    for (SettingField* field : fields_) {
        const bool available = is_available(field);
        if (available && field->is_advanced()) {
            ++advanced;
            if (draft_.differs_from_default(field->key())) ++changed;
        }
        field->setVisible(available && !folded && (expanded || filter_.is_active() || !field->is_advanced()));
    }
    expand_button_->setText(app::counted(advanced, "advanced setting") +
                            (changed > 0 && !expanded ? QString(", %1 changed").arg(changed) : ""));
    expand_button_->setIcon(make_icon(expanded ? Icon::Down : Icon::Right, ColorRole::Accent));
    expand_button_->setVisible(advanced > 0 && !folded && !filter_.is_active());
    if (fold_button_ != nullptr)
        fold_button_->setIcon(make_icon(folded ? Icon::Right : Icon::Down, ColorRole::Muted));
}

void FieldCard::set_title(const QString& title) {
    fold_button_->setText(app::one_line(title).replace('&', "&&"));
}

void FieldCard::set_folded(bool folded) {
    folded_ = folded;
    set_expanded(expanded_);
}

bool FieldCard::is_available(const SettingField* field) const {
    const std::string& key = field->key();
    if (!draft_.applies(key) || filter_.shown_above.contains(key)) return false;
    if (!filter_.is_active()) return !filter_.basics_only || app::is_basic(*find_setting(key));
    // The focused field stays visible, so that it does not vanish when the user resets it.
    if (field->isAncestorOf(QApplication::focusWidget())) return true;
    return (!filter_.changed_only || draft_.differs_from_default(key)) &&
           app::matches_search(*find_setting(key), filter_.search);
}

void FieldCard::set_filter(const FieldFilter& filter) {
    filter_ = filter;
    set_expanded(expanded_);
}

void FieldCard::add_widget(QWidget* widget) {
    static_cast<QVBoxLayout*>(layout())->insertWidget(layout()->indexOf(expand_button_), widget);
}

void FieldCard::add_widget(QWidget* widget, const std::string& key) {
    auto* column =
        static_cast<QVBoxLayout*>((*std::ranges::find(fields_, key, &SettingField::key))->layout());
    column->insertWidget(column->count() - 1, widget);  // above its problems
}

void FieldCard::show_problems(const std::vector<Problem>& problems) {
    bool advanced_problem = false;
    bool any_problem = false;
    for (SettingField* field : fields_) {
        if (!field->show_problems(problems)) continue;
        any_problem = true;
        advanced_problem = advanced_problem || field->is_advanced();
    }
    if (any_problem && !had_problem_ && folded_) set_folded(false);
    had_problem_ = any_problem;
    if (advanced_problem && !had_advanced_problem_) set_expanded(true);
    had_advanced_problem_ = advanced_problem;
}

bool FieldCard::has_matching_fields() const {
    return std::ranges::any_of(fields_, [this](const SettingField* field) { return is_available(field); });
}

SettingField* FieldCard::find(const std::string& key) const {
    for (SettingField* field : fields_) {
        if (field->key() == key && draft_.applies(key)) return field;
    }
    return nullptr;
}

}  // namespace reins::ui
