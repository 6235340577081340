#include "ui/editor/setting_field.h"

#include <QCheckBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QMenu>
#include <QToolButton>

#include "app/background.h"
#include "app/config_draft.h"
#include "app/field_text.h"
#include "app/finished_runs.h"
#include "app/wording.h"
#include "ui/parts/basics.h"
#include "ui/parts/choice.h"
#include "ui/parts/growing_text.h"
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
    QHBoxLayout* editors = make_row(slot, {}, 6);
    editors->addWidget(editor, 1);
    if (setting_.type == SettingType::File || setting_.type == SettingType::Model)
        pickers_ << make_browse_button();
    if (app::takes_finished_run(setting_)) pickers_ << make_run_button();
    for (QWidget* picker : pickers_) editors->addWidget(picker, 0, Qt::AlignTop);
    if (choice_ == nullptr && !setting_.choices.empty())
        editors->addWidget(make_word_button(), 0, Qt::AlignTop);

    const bool is_member = setting_.group() != nullptr;
    if (is_member) setProperty("role", "member");
    QVBoxLayout* column = make_column(this, {is_member ? 12 : 0, 0, 0, 0}, 4);
    // Long text gets the card's whole width, unless it is mostly one of a few words.
    if (long_ != nullptr && setting_.choices.empty()) {
        column->addLayout(words);
        column->addWidget(slot);
    } else {
        slot->setFixedWidth(280);
        QHBoxLayout* row = make_row(nullptr, {}, 20);
        row->addLayout(words, 1);
        row->addWidget(slot, 0, Qt::AlignTop);
        column->addLayout(row);
    }
    column->addWidget(problem_);
    problem_->hide();
    load();
}

bool SettingField::is_advanced() const {
    return setting_.is(kAdvanced);
}

bool SettingField::shapes_the_run() const {
    return setting_.type == SettingType::Group ? flag_->isChecked() : long_ != nullptr && !text().isEmpty();
}

QWidget* SettingField::make_editor() {
    if (setting_.type == SettingType::Group) {
        flag_ = new QCheckBox;
        connect(flag_, &QCheckBox::clicked, this, [this](bool on) { draft_.switch_group(key_, on); });
        return flag_;
    }
    if (setting_.is(kLong) || setting_.type == SettingType::Object) return make_long_editor();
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

    connect(line_, &QLineEdit::textEdited, this, &SettingField::store_text);
    if (!setting_.unit.empty()) {
        QLabel* unit = make_label(app::qt(setting_.unit), "note");
        unit->setAttribute(Qt::WA_TransparentForMouseEvents);
        make_row(line_, {0, 0, 10, 0})->addWidget(unit, 0, Qt::AlignRight);
        line_->setTextMargins(0, 0, fontMetrics().horizontalAdvance(unit->text()) + 8, 0);
    }
    return line_;
}

QWidget* SettingField::make_long_editor() {
    long_ = new GrowingText(14);
    if (setting_.type == SettingType::Object) long_->setFont(fixed_font());
    long_->setPlaceholderText(app::field_placeholder(setting_));
    connect(long_, &QPlainTextEdit::textChanged, this, &SettingField::store_text);
    return long_;
}

QWidget* SettingField::make_word_button() {
    auto* button = new QToolButton;
    button->setObjectName(app::qt(key_) + " words");
    button->setIcon(glyph_icon(Glyph::Down, Tone::Muted));
    button->setToolTip("Choose a usual value");
    button->setAccessibleName(button->toolTip());
    button->setPopupMode(QToolButton::InstantPopup);
    auto* menu = new QMenu(button);
    button->setMenu(menu);
    for (const std::string& word : setting_.choices) {
        menu->addAction(app::qt(word), this, [this, word] {
            show_text(app::qt(word));
            store_text();
        });
    }
    return button;
}

QWidget* SettingField::make_run_button() {
    auto* button = new QToolButton;
    button->setObjectName(app::qt(key_) + " runs");
    button->setIcon(glyph_icon(Glyph::Down, Tone::Muted));
    button->setToolTip("Choose a finished run");
    button->setAccessibleName(button->toolTip());
    auto* menu = new QMenu(button);
    const auto offer = [this, button, menu](const std::vector<app::FinishedRun>& runs) {
        menu->clear();
        menu->addAction(runs.empty() ? "No finished run fits here" : "Finished runs")->setEnabled(false);
        for (const app::FinishedRun& run : runs) {
            const QString about = app::qt(run.algorithm) + (run.has_adapter ? " with LoRA" : "") + " on " +
                                  app::qt(run.model).section('/', -1);
            menu->addAction(app::one_line(run.name() + "  ·  " + about).replace('&', "&&"), this,
                            [this, run] {
                                show_text(run.folder);
                                store_text();
                            });
        }
        pop_up_under(menu, button);
    };
    connect(button, &QToolButton::clicked, this, [this, offer] {
        app::in_background(
            this, [setting = &setting_] { return app::finished_runs_for(*setting); }, offer,
            [offer](const QString&) { offer({}); });
    });
    return button;
}

QWidget* SettingField::make_browse_button() {
    const bool is_file = setting_.type == SettingType::File;
    const QString purpose = is_file ? "Choose a file" : "Choose a model's folder";
    auto* button = new QToolButton;
    button->setObjectName(app::qt(key_) + " browse");
    button->setIcon(glyph_icon(Glyph::Folder, Tone::Muted));
    button->setToolTip(purpose);
    button->setAccessibleName(purpose);
    connect(button, &QToolButton::clicked, this, [this, is_file, purpose] {
        const QString path = is_file ? QFileDialog::getOpenFileName(this, purpose, text())
                                     : QFileDialog::getExistingDirectory(this, purpose);
        if (path.isEmpty()) return;
        show_text(path);
        store_text();
    });
    return button;
}

QString SettingField::text() const {
    return long_ != nullptr ? long_->text() : line_->text();
}

void SettingField::show_text(const QString& text) {
    if (line_ != nullptr) {
        line_->setText(text);
        // A path's end says the most.
        const bool is_folder = setting_.type == SettingType::Model && text.startsWith('/');
        if (setting_.type != SettingType::File && !is_folder) line_->setCursorPosition(0);
    } else if (text != long_->text()) {
        const QSignalBlocker not_typed(long_);
        long_->setPlainText(text);
        long_->updateGeometry();
    }
}

void SettingField::store_text() {
    draft_.set(key_, app::field_value(setting_, text()));
}

void SettingField::load() {
    const Json value = draft_.value(key_);
    const QString text = app::field_text(setting_, value);
    if (flag_ != nullptr) {
        flag_->setChecked(setting_.type == SettingType::Group ? value.is_object() : value == true);
    } else if (choice_ != nullptr) {
        choice_->setPlaceholderText(text.isEmpty() ? "choose" : text);  // a value that is none of the choices
        choice_->setCurrentIndex(choice_->findData(text));
    } else {
        show_text(text);
    }
    if (line_ != nullptr) line_->setPlaceholderText(app::field_placeholder(setting_, draft_.algorithm()));
    // A judge's model is a name on its server.
    if (setting_.key == "rewards[].model") {
        for (QWidget* picker : pickers_)
            picker->setHidden(draft_.value(key_.substr(0, key_.find('.')) + ".type") == "judge");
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
    if (setting_.is(kRequired) && choice_ == nullptr && text().isEmpty()) lines.clear();
    problem_->setText(lines.join('\n'));
    problem_->setVisible(!lines.isEmpty());
    restyle(problem_, "role", refused ? "error" : "warning");
    restyle(focusProxy(), "refused", refused && !lines.isEmpty());
    return !lines.isEmpty();
}

}  // namespace reins::ui
