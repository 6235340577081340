#include "ui/editor/field_card.h"

#include <QApplication>

#include "app/editor/config_draft.h"
#include "app/editor/field_text.h"
#include "app/widgets/formatting.h"
#include "ui/editor/setting_field.h"
#include "ui/theme/glyph.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

FieldCard::FieldCard(const QString& title, const std::vector<std::string>& keys, app::ConfigDraft& draft,
                     QWidget* corner)
    : draft_(draft), fold_(make_button({}, "quiet")) {
    setProperty("role", "card");
    fold_->setObjectName("advanced " + title);
    connect(fold_, &QPushButton::clicked, this, [this] { unfold(!unfolded_); });
    QHBoxLayout* heading = make_row();
    heading->addWidget(make_label(title, "heading"), 1);
    if (corner != nullptr) heading->addWidget(corner);

    QVBoxLayout* column = make_column(this, {18, 14, 18, 14});
    column->addLayout(heading);
    for (const std::string& key : keys) fields_ << new SettingField(key, draft);
    for (SettingField* field : fields_) {
        if (!field->is_advanced()) column->addWidget(field);
    }
    column->addWidget(fold_, 0, Qt::AlignLeft);
    for (SettingField* field : fields_) {
        if (field->is_advanced()) column->addWidget(field);
    }
    unfold(false);
}

void FieldCard::load() {
    for (SettingField* field : fields_) field->load();
    const bool shaped = std::ranges::any_of(fields_, [this](const SettingField* field) {
        return field->is_advanced() && draft_.applies(field->key()) && field->shapes_the_run();
    });
    unfold(unfolded_ || (shaped && !had_shaping_setting_));
    had_shaping_setting_ = shaped;
}

void FieldCard::unfold(bool unfolded) {
    unfolded_ = unfolded;
    int advanced = 0;
    int changed = 0;
    for (SettingField* field : fields_) {
        const bool offered = offers(field);
        if (offered && field->is_advanced()) {
            ++advanced;
            if (draft_.differs_from_default(field->key())) ++changed;
        }
        field->setVisible(offered && (unfolded || filter_.narrows() || !field->is_advanced()));
    }
    fold_->setText(app::counted(advanced, "advanced setting") +
                   (changed > 0 && !unfolded ? QString(", %1 changed").arg(changed) : ""));
    fold_->setIcon(glyph_icon(unfolded ? Glyph::Down : Glyph::Right, Tone::Accent));
    fold_->setVisible(advanced > 0 && !filter_.narrows());
}

bool FieldCard::offers(const SettingField* field) const {
    const std::string& key = field->key();
    if (!draft_.applies(key)) return false;
    // One does not vanish under the hand that resets it.
    if (!filter_.narrows() || field->isAncestorOf(QApplication::focusWidget())) return true;
    return (!filter_.changed_only || draft_.differs_from_default(key)) &&
           app::matches_search(*find_setting(key), filter_.search);
}

void FieldCard::set_filter(const FieldFilter& filter) {
    filter_ = filter;
    unfold(unfolded_);
}

void FieldCard::add_part(QWidget* part) {
    static_cast<QVBoxLayout*>(layout())->insertWidget(layout()->indexOf(fold_), part);
}

void FieldCard::show_problems(const std::vector<Problem>& problems) {
    bool folded_problem = false;
    for (SettingField* field : fields_) {
        if (field->show_problems(problems) && field->is_advanced()) folded_problem = true;
    }
    if (folded_problem && !had_folded_problem_) unfold(true);
    had_folded_problem_ = folded_problem;
}

bool FieldCard::has_use() const {
    return std::ranges::any_of(fields_, [this](const SettingField* field) { return offers(field); });
}

SettingField* FieldCard::find(const std::string& key) const {
    for (SettingField* field : fields_) {
        if (field->key() == key && draft_.applies(key)) return field;
    }
    return nullptr;
}

}  // namespace reins::ui
