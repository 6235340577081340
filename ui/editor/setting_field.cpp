#include "ui/editor/setting_field.h"

#include <QCheckBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QToolButton>

#include "app/config_draft.h"
#include "app/field_text.h"
#include "app/wording.h"
#include "ui/parts/basics.h"
#include "ui/parts/choice.h"
#include "ui/theme/glyph.h"

namespace reins::ui {

SettingField::SettingField(std::string key, app::ConfigDraft& draft)
    : key_(std::move(key)),
      setting_(*find_setting(key_)),
      draft_(draft),
      problem_(make_paragraph({}, "error")) {
    QWidget* editor = make_editor();
    editor->setObjectName(app::qt(key_));
    editor->setAccessibleName(app::qt(setting_.label));
    editor->setAccessibleDescription(app::field_help(setting_));
    setFocusProxy(editor);
    problem_->setObjectName(app::qt(key_) + " problem");

    QLabel* label = make_label(app::qt(setting_.label));
    label->setToolTip(plain_tip(app::qt(key_ + "\n" + setting_.expectation())));
    QVBoxLayout* words = make_column(nullptr, {}, 1);
    words->addWidget(label);
    words->addWidget(make_paragraph(app::field_help(setting_), "note"));

    auto* slot = new QWidget;
    slot->setFixedWidth(280);
    QHBoxLayout* editors = make_row(slot, {}, 6);
    editors->addWidget(editor, 1);
    if (setting_.type == SettingType::File || setting_.type == SettingType::Model) {
        editors->addWidget(make_browse_button());
    }
    QHBoxLayout* row = make_row(nullptr, {}, 20);
    row->addLayout(words, 1);
    row->addWidget(slot, 0, Qt::AlignTop);
    QVBoxLayout* column = make_column(this, {}, 4);
    column->addLayout(row);
    column->addWidget(problem_);
    problem_->hide();
    load();
}

bool SettingField::is_advanced() const {
    return setting_.is(kAdvanced);
}

QWidget* SettingField::make_editor() {
    if (setting_.type == SettingType::Flag) {
        flag_ = new QCheckBox;
        connect(flag_, &QCheckBox::clicked, this, [this](bool on) { draft_.set(key_, Json(on)); });
        return flag_;
    }
    if (setting_.type != SettingType::Choice) return make_line_editor();
    choice_ = new Choice;
    if (setting_.is(kNullable)) choice_->addItem(app::field_placeholder(setting_), QString());
    for (const std::string& choice : setting_.choices) choice_->addItem(app::qt(choice), app::qt(choice));
    connect(choice_, &QComboBox::activated, this,
            [this] { draft_.set(key_, app::field_value(setting_, choice_->currentData().toString())); });
    return choice_;
}

QWidget* SettingField::make_line_editor() {
    line_ = new QLineEdit;
    line_->setMaxLength(std::numeric_limits<int>::max());
    line_->setPlaceholderText(app::field_placeholder(setting_));
    connect(line_, &QLineEdit::textEdited, this, &SettingField::store_text);
    if (!setting_.unit.empty()) {
        QLabel* unit = make_label(app::qt(setting_.unit), "note");
        unit->setAttribute(Qt::WA_TransparentForMouseEvents);
        make_row(line_, {0, 0, 10, 0})->addWidget(unit, 0, Qt::AlignRight);
        line_->setTextMargins(0, 0, fontMetrics().horizontalAdvance(unit->text()) + 8, 0);
    }
    return line_;
}

QWidget* SettingField::make_browse_button() {
    const bool is_file = setting_.type == SettingType::File;
    const QString purpose = is_file ? "Choose a file" : "Choose a model's folder";
    auto* button = new QToolButton;
    button->setIcon(glyph_icon(Glyph::Folder, Tone::Muted));
    button->setToolTip(purpose);
    button->setAccessibleName(purpose);
    connect(button, &QToolButton::clicked, this, [this, is_file, purpose] {
        const QString path = is_file ? QFileDialog::getOpenFileName(this, purpose, line_->text())
                                     : QFileDialog::getExistingDirectory(this, purpose);
        if (path.isEmpty()) return;
        line_->setText(path);
        store_text();
    });
    return button;
}

void SettingField::store_text() {
    draft_.set(key_, app::field_value(setting_, line_->text()));
}

void SettingField::load() {
    const Json value = draft_.value(key_);
    const QString text = app::field_text(setting_, value);
    if (flag_ != nullptr) {
        flag_->setChecked(value == true);
    } else if (choice_ != nullptr) {
        choice_->setPlaceholderText(text.isEmpty() ? "choose" : text);  // a value that is none of the choices
        choice_->setCurrentIndex(choice_->findData(text));
    } else {
        line_->setText(text);
        if (setting_.type != SettingType::File) line_->setCursorPosition(0);  // a path's end says the most
    }
}

bool SettingField::show_problems(const std::vector<Problem>& problems) {
    QStringList lines;
    bool refused = false;
    for (const Problem& problem : problems) {
        if (problem.key != key_) continue;
        const bool error = problem.level == Problem::Level::Error;
        refused = refused || error;
        lines << (error ? "Error: " : "Warning: ") + app::qt(problem.message + " " + problem.fix).trimmed();
    }
    // A blank that says "required" needs no scolding; the side panel lists it.
    if (line_ != nullptr && line_->text().isEmpty() && setting_.is(kRequired)) lines.clear();
    problem_->setText(lines.join('\n'));
    problem_->setVisible(!lines.isEmpty());
    restyle(problem_, "role", refused ? "error" : "warning");
    restyle(focusProxy(), "refused", refused && !lines.isEmpty());
    return !lines.isEmpty();
}

}  // namespace reins::ui
