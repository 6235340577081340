#include "ui/editor/setting_field.h"

#include <QApplication>
#include <QCheckBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QMenu>
#include <QToolButton>

#include "app/editor/config_draft.h"
#include "app/editor/field_text.h"
#include "app/preflight/preflight.h"
#include "app/widgets/formatting.h"
#include "ui/editor/field_caption.h"
#include "ui/editor/fix_button.h"
#include "ui/editor/model_picker.h"
#include "ui/theme/glyph.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/choice.h"
#include "ui/widgets/growing_text.h"

namespace reins::ui {

SettingField::SettingField(std::string key, app::ConfigDraft& draft)
    : key_(std::move(key)),
      setting_(*find_setting(key_)),
      draft_(draft),
      caption_(new FieldCaption(key_, draft)),
      slot_(new QWidget),
      problem_(make_paragraph({}, "error")),
      fix_(make_button({}, "small")),
      problem_row_(make_problem_row()) {
    QWidget* editor = make_editor();
    editor->setObjectName(app::qt(key_));
    editor->setAccessibleName(app::qt(setting_.label));
    editor->setAccessibleDescription(app::field_help(setting_));
    setFocusProxy(editor);
    leave_undo_to_window(editor);
    connect(caption_, &FieldCaption::reset_wanted, this, &SettingField::reset);
    connect(caption_, &FieldCaption::sweep_wanted, this, &SettingField::toggle_sweep);
    connect(qApp, &QApplication::focusChanged, caption_, [this] { show_activity(); });

    QVBoxLayout* words = make_column(nullptr, {}, 1);
    words->addWidget(caption_);
    words->addWidget(make_paragraph(app::field_help(setting_), "note"));

    QHBoxLayout* editors = make_row(slot_, {}, 6);
    editors->addWidget(editor, 1);
    if (setting_.type == SettingType::File || setting_.type == SettingType::Model)
        pickers_ << make_browse_button();
    if (setting_.type == SettingType::Model) {
        pickers_ << make_model_picker(app::qt(key_) + " runs", setting_, draft,
                                      [this](const QString& model) { take_choice(model); });
    }
    for (QWidget* picker : pickers_) editors->addWidget(picker, 0, Qt::AlignTop);
    if (choice_ == nullptr && !setting_.choices.empty())
        editors->addWidget(make_word_button(), 0, Qt::AlignTop);

    const bool is_member = setting_.group() != nullptr;
    if (is_member) setProperty("role", "member");
    QVBoxLayout* column = make_column(this, {is_member ? 12 : 0, 0, 0, 0}, 4);
    // Long text gets the card's whole width, unless it is mostly one of a few words.
    if (long_ != nullptr && setting_.choices.empty()) {
        column->addLayout(words);
        column->addWidget(slot_);
    } else {
        slot_->setFixedWidth(264);
        QHBoxLayout* row = make_row(nullptr, {}, 20);
        row->addLayout(words, 1);
        row->addWidget(slot_, 0, Qt::AlignTop);
        column->addLayout(row);
    }
    column->addWidget(problem_row_);
    problem_row_->hide();
    load();
}

QWidget* SettingField::make_problem_row() {
    problem_->setObjectName(app::qt(key_) + " problem");
    fix_->setObjectName("fix " + app::qt(key_));
    connect(fix_, &QPushButton::clicked, this, [this] {
        setFocus();
        draft_.apply(Json(mending_));
    });
    auto* row = new QWidget;
    QHBoxLayout* parts = make_row(row, {}, 20);
    parts->addWidget(problem_, 1);
    parts->addWidget(fix_, 0, Qt::AlignTop);
    return row;
}

bool SettingField::event(QEvent* event) {
    if (event->type() == QEvent::Enter || event->type() == QEvent::Leave) show_activity();
    return QFrame::event(event);
}

void SettingField::show_activity() {
    caption_->set_active(underMouse() || isAncestorOf(QApplication::focusWidget()));
}

void SettingField::reset() {
    if (!setting_.is(kRequired)) draft_.reset(key_);
}

void SettingField::toggle_sweep() {
    const bool swept = draft_.sweep().contains(key_);
    if (!swept && !(draft_.offers_sweeps() && app::can_be_swept(setting_))) return;
    const Json first = draft_.value(key_);
    draft_.apply({{key_, swept ? first : first.is_null() ? Json::array() : Json::array({first})}});
    setFocus();
    if (!swept && !first.is_null()) sweep_->setText(sweep_->text() + ", ");
}

void SettingField::add_sweep_row() {
    sweep_ = new QLineEdit;
    sweep_->setObjectName(app::qt(key_) + " values");
    sweep_->setAccessibleName(app::qt(setting_.label) + ", the values of the sweep");
    sweep_->setPlaceholderText("values, separated by commas");
    leave_undo_to_window(sweep_);
    connect(sweep_, &QLineEdit::textEdited, this, [this](const QString& text) {
        draft_.set(key_, std::make_optional<Json>(app::sweep_values(setting_, text)));
        load();
    });
    sweep_row_ = new QWidget;
    QHBoxLayout* row = make_row(sweep_row_, {0, 2, 0, 0}, 10);
    row->addWidget(make_label("One run for each of", "muted"));
    row->addWidget(sweep_, 1);
    static_cast<QVBoxLayout*>(layout())->insertWidget(layout()->count() - 1, sweep_row_);
    setTabOrder(focusProxy(), sweep_);
}

void SettingField::load_sweep() {
    const bool swept = draft_.sweep().contains(key_);
    if (sweep_ == nullptr && !swept) return;
    if (sweep_ == nullptr) add_sweep_row();
    const bool had_focus = isAncestorOf(QApplication::focusWidget());
    // What is being typed stays as it is, with its last comma.
    if (swept && app::sweep_values(setting_, sweep_->text()) != draft_.sweep().at(key_))
        sweep_->setText(app::sweep_text(draft_.sweep().at(key_)));
    QWidget* editor = swept ? sweep_ : slot_->layout()->itemAt(0)->widget();
    if (editor == focusProxy()) return;
    restyle(focusProxy(), "refused", false);
    setFocusProxy(editor);
    swept ? sweep_row_->show() : slot_->setEnabled(true);
    if (had_focus) setFocus();
    swept ? slot_->setEnabled(false) : sweep_row_->hide();
}

bool SettingField::is_advanced() const {
    return setting_.is(kAdvanced);
}

bool SettingField::shapes_the_run() const {
    if (draft_.sweep().contains(key_)) return true;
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
    QToolButton* button =
        make_tool(app::qt(key_) + " words", glyph_icon(Glyph::Down, Tone::Muted), "Choose a usual value");
    button->setPopupMode(QToolButton::InstantPopup);
    auto* menu = new QMenu(button);
    button->setMenu(menu);
    for (const std::string& word : setting_.choices)
        menu->addAction(app::qt(word), this, [this, word] { take_choice(app::qt(word)); });
    return button;
}

QWidget* SettingField::make_browse_button() {
    const bool is_file = setting_.type == SettingType::File;
    const QString purpose = is_file ? "Choose a file" : "Choose a model's folder";
    const QString kinds =
        setting_.is(kData) ? "Data (*.jsonl *.json *.csv *.tsv *.txt *.parquet *.arrow *.gz);;All files (*)"
                           : "";
    QToolButton* button =
        make_tool(app::qt(key_) + " browse", glyph_icon(Glyph::Folder, Tone::Muted), purpose);
    connect(button, &QToolButton::clicked, this, [this, is_file, purpose, kinds] {
        const QString start = text().contains("://") ? QString() : text();
        const QString path = is_file ? QFileDialog::getOpenFileName(this, purpose, start, kinds)
                                     : QFileDialog::getExistingDirectory(this, purpose);
        if (!path.isEmpty()) take_choice(path);
    });
    return button;
}

void SettingField::take_choice(const QString& text) {
    draft_.apply({{key_, app::field_value(setting_, text).value_or(Json())}});
}

QString SettingField::text() const {
    return long_ != nullptr ? long_->text() : line_->text();
}

void SettingField::show_text(const QString& text) {
    if (line_ != nullptr) {
        if (text == line_->text()) return;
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
    // A list of numbers in brackets is a sweep, as on the command line.
    const bool is_number = setting_.type == SettingType::Integer || setting_.type == SettingType::Number;
    if (is_number && text().startsWith('[') && text().endsWith(']'))
        return draft_.apply({{key_, app::sweep_values(setting_, text().chopped(1).mid(1))}});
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
    load_sweep();
    // A judge's model is a name on its server.
    if (setting_.key == "rewards[].model") {
        for (QWidget* picker : pickers_)
            picker->setHidden(draft_.value(key_.substr(0, key_.find('.')) + ".type") == "judge");
    }
}

bool SettingField::show_problems(const std::vector<Problem>& problems) {
    QStringList lines;
    bool refused = false;
    mending_ = nullptr;
    for (const Problem& problem : problems) {
        if (problem.key != key_) continue;
        const bool error = problem.level == Problem::Level::Error;
        refused = refused || error;
        if (mending_.empty()) mending_ = app::mending_changes(problem);
        lines << (error ? "Error: " : "Warning: ") + app::qt(problem.message + " " + problem.fix).trimmed();
    }
    // A blank that says "required" needs no scolding; the side panel lists it.
    if (setting_.is(kRequired) && choice_ == nullptr && text().isEmpty() && focusProxy() != sweep_)
        lines.clear();
    problem_->setText(lines.join('\n'));
    problem_row_->setVisible(!lines.isEmpty());
    fix_->setVisible(!mending_.empty());
    if (!mending_.empty()) name_fix_button(fix_, mending_, 230);
    restyle(problem_, "role", refused ? "error" : "warning");
    restyle(focusProxy(), "refused", refused && !lines.isEmpty());
    return !lines.isEmpty();
}

}  // namespace reins::ui
