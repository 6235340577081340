#include "ui/editor/settings_form.h"

#include <QApplication>
#include <QScrollBar>
#include <QTimer>

#include "app/editor/config_draft.h"
#include "app/widgets/formatting.h"
#include "ui/editor/device_picker.h"
#include "ui/editor/name_matches.h"
#include "ui/editor/reward_card.h"
#include "ui/editor/setting_field.h"
#include "ui/editor/tool_picker.h"
#include "ui/theme/icon.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {

SettingsForm::SettingsForm(app::ConfigDraft& draft)
    : draft_(draft),
      reward_column_(make_column(nullptr)),
      add_reward_(make_button("Add a reward")),
      name_matches_(new NameMatches(draft)),
      all_settings_(make_button("Show all settings", "quiet")),
      no_match_(make_paragraph({}, "muted")),
      device_picker_(new DevicePicker(draft)),
      tool_picker_(new ToolPicker(draft)) {
    add_reward_->setObjectName("add reward");
    add_reward_->setIcon(make_icon(Icon::Plus));
    connect(add_reward_, &QPushButton::clicked, this, [this] {
        draft_.add_reward();
        reveal(app::reward_key(*find_setting("rewards[].type"), draft_.reward_count() - 1));
    });
    all_settings_->setObjectName("all settings");
    connect(all_settings_, &QPushButton::clicked, this, &SettingsForm::all_settings_requested);

    const std::string algorithm = "algorithm.name";
    std::vector<std::pair<std::string, std::vector<std::string>>> sections;
    for (const Setting& setting : settings()) {
        if (setting.is(kHidden) || setting.key == algorithm) continue;
        if (sections.empty() || sections.back().first != setting.section())
            sections.push_back({setting.section(), {}});
        sections.back().second.push_back(setting.key);
    }
    // The algorithm decides which other settings apply, so it goes right after the run's name.
    std::vector<std::string>& first = sections.front().second;
    first.insert(first.begin() + 1, algorithm);
    auto* content = new QWidget;
    QVBoxLayout* column = make_column(content, {0, 0, 2, kPageMargin});
    column->addWidget(name_matches_);
    for (const auto& [title, keys] : sections) {
        if (keys.front().starts_with(kRewardPrefix)) {
            column->addLayout(reward_column_);
            column->addWidget(add_reward_, 0, Qt::AlignLeft);
        } else {
            sections_ << new FieldCard(app::qt(title), keys, draft);
            column->addWidget(sections_.back());
            if (keys.front().starts_with("devices.")) sections_.back()->add_widget(device_picker_);
            if (keys.front() == "environment") sections_.back()->add_widget(tool_picker_, "environment.file");
        }
    }
    column->addWidget(all_settings_, 0, Qt::AlignLeft);
    no_match_->setAlignment(Qt::AlignHCenter);
    no_match_->setContentsMargins(60, 80, 60, 0);
    column->addWidget(no_match_);
    column->addStretch();
    setWidget(content);
    setWidgetResizable(true);
    setFocusPolicy(Qt::NoFocus);
    connect(&draft, &app::ConfigDraft::structure_changed, this, &SettingsForm::rebuild);
    rebuild();
}

// Keeps the cards' width constant when a search makes the scroll bar disappear.
void SettingsForm::resizeEvent(QResizeEvent* event) {
    widget()->setMaximumWidth(std::max(0, width() - verticalScrollBar()->sizeHint().width()));
    QScrollArea::resizeEvent(event);
}

void SettingsForm::rebuild() {
    // The cards stay while their rewards move up, so a folded card could now hide another reward.
    if (rewards_.size() > draft_.reward_count()) {
        for (FieldCard* card : rewards_) card->set_folded(false);
    }
    while (rewards_.size() > draft_.reward_count()) delete rewards_.takeLast();
    while (rewards_.size() < draft_.reward_count()) {
        rewards_ << make_reward_card(draft_, static_cast<int>(rewards_.size()));
        reward_column_->addWidget(rewards_.back());
    }
    for (FieldCard* card : sections_ + rewards_) card->load();
    show_cards();
    for (SettingField* field : name_matches_->fields()) field->load();
    chain_tab_order(widget()->layout(), sections_.front()->find("name")->focusProxy());
}

void SettingsForm::show_name_matches() {
    const bool had_fields = !name_matches_->fields().isEmpty();
    const bool had_focus = name_matches_->isAncestorOf(QApplication::focusWidget());
    const bool changed =
        name_matches_->show_matches(filter_.changed_only ? std::vector<app::NameMatch>()
                                                         : app::match_foreign_names(draft_, filter_.search));
    filter_.shown_above.clear();
    for (const SettingField* field : name_matches_->fields()) filter_.shown_above.insert(field->key());
    if (!changed) return;
    // What was typed into a match has not reached the same setting's field in its own card.
    if (had_fields) {
        for (FieldCard* card : sections_ + rewards_) card->load();
    }
    for (SettingField* field : name_matches_->fields()) field->show_problems(problems_);
    QWidget* name = sections_.front()->find("name")->focusProxy();
    setTabOrder(chain_tab_order(name_matches_->layout(), name), name);
    if (had_focus && !name_matches_->fields().isEmpty()) name_matches_->fields().front()->setFocus();
}

void SettingsForm::show_cards() {
    // Otherwise the entire form would be laid out again for each field that appears.
    widget()->layout()->setEnabled(false);
    show_name_matches();
    bool any = !name_matches_->isHidden();
    for (FieldCard* card : sections_ + rewards_) {
        card->set_filter(filter_);
        card->setVisible(card->has_matching_fields());
        any = any || !card->isHidden();
    }
    add_reward_->setVisible(draft_.uses_rewards() && !filter_.is_active());
    device_picker_->setVisible(!filter_.is_active() || filter_.search.contains("gpu", Qt::CaseInsensitive));
    all_settings_->setVisible(filter_.basics_only && !filter_.is_active());
    no_match_->setVisible(!any);
    no_match_->setText(
        filter_.search.trimmed().isEmpty()
            ? "Every setting has its default."
            : QString("No %1setting matches. Try fewer words. Some settings appear only with another "
                      "algorithm or type of reward, or once their group is switched on.")
                  .arg(filter_.changed_only ? "changed " : ""));
    widget()->layout()->setEnabled(true);
    widget()->layout()->invalidate();
}

void SettingsForm::set_filter(const FieldFilter& filter) {
    filter_ = filter;
    show_cards();
    verticalScrollBar()->setValue(0);
}

void SettingsForm::focus_first_field() {
    for (QWidget* first : name_matches_->findChildren<QWidget*>()) {
        if (first->isVisible() && first->isEnabled() && (first->focusPolicy() & Qt::TabFocus) != 0)
            return (name_matches_->fields().isEmpty() ? first : name_matches_->fields().front())
                ->setFocus(Qt::TabFocusReason);
    }
    for (QWidget* next = sections_.front()->find("name")->focusProxy(); isAncestorOf(next);
         next = next->nextInFocusChain()) {
        if (next->isVisible() && next->isEnabled() && (next->focusPolicy() & Qt::TabFocus) != 0)
            return next->setFocus(Qt::TabFocusReason);
    }
}

SettingField* SettingsForm::focused_field() const {
    for (QWidget* widget = QApplication::focusWidget(); widget != nullptr; widget = widget->parentWidget()) {
        if (auto* field = qobject_cast<SettingField*>(widget)) return field;
    }
    return nullptr;
}

void SettingsForm::show_problems(const std::vector<Problem>& problems) {
    problems_ = problems;
    tool_picker_->note_problems(problems);
    for (FieldCard* card : sections_ + rewards_) card->show_problems(problems);
    for (SettingField* field : name_matches_->fields()) field->show_problems(problems);
}

bool SettingsForm::has_field(const std::string& key) const {
    return (key == "rewards" && draft_.uses_rewards()) ||
           std::ranges::any_of(sections_ + rewards_,
                               [&](const FieldCard* card) { return card->find(key) != nullptr; });
}

void SettingsForm::reveal(const std::string& key) {
    QWidget* target = key == "rewards" ? add_reward_ : nullptr;
    for (FieldCard* card : sections_ + rewards_) {
        SettingField* field = card->find(key);
        if (field == nullptr) continue;
        card->set_folded(false);
        if (field->is_advanced()) card->set_expanded(true);
        target = field;
    }
    if (target == nullptr) return;
    target->setFocus(Qt::ShortcutFocusReason);
    // The field's position is known only after the layouts have updated.
    QTimer::singleShot(30, target, [this, target] { ensureWidgetVisible(target, 0, 140); });
}

}  // namespace reins::ui
