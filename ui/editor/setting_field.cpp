#include "ui/editor/setting_field.h"

#include <QApplication>
#include <QCheckBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QMenu>
#include <QPointer>
#include <QToolButton>

#include "app/editor/config_draft.h"
#include "app/editor/field_text.h"
#include "app/widgets/formatting.h"
#include "schema/config/environment_settings.h"
#include "schema/config/fix.h"
#include "schema/specs/reward_spec.h"
#include "ui/editor/field_caption.h"
#include "ui/editor/fix_button.h"
#include "ui/editor/model_picker.h"
#include "ui/theme/icon.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/combo_box.h"
#include "ui/widgets/growing_text.h"

namespace reins::ui {

SettingField::SettingField(std::string key, app::ConfigDraft& draft)
    : key_(std::move(key)),
      setting_(*find_setting(key_)),
      draft_(draft),
      caption_(new FieldCaption(key_, draft)),
      help_(make_paragraph({}, "note")),
      editor_row_(new QWidget),
      problem_(make_paragraph({}, "error")),
      fix_(make_button({}, "small")),
      problem_row_(make_problem_row()) {
    QWidget* editor = make_editor();
    editor->setObjectName(app::qt(key_));
    editor->setAccessibleName(app::qt(setting_.label));
    editor->setAccessibleDescription(app::field_help(setting_));
    setFocusProxy(editor);
    forward_undo_to_window(editor);
    connect(caption_, &FieldCaption::reset_requested, this, &SettingField::reset);
    connect(caption_, &FieldCaption::sweep_requested, this, &SettingField::toggle_sweep);
    // A reward's default name follows the other rewards' fields.
    if (setting_.key == "rewards[].name")
        connect(&draft, &app::ConfigDraft::changed, this, &SettingField::show_placeholder);
    // The form's owner deletes the draft first, and deleting the fields then moves the focus.
    connect(qApp, &QApplication::focusChanged, caption_, [this, alive = QPointer(&draft)] {
        if (alive) update_active();
    });

    QVBoxLayout* labels = make_column(nullptr, {}, 1);
    labels->addWidget(caption_);
    labels->addWidget(help_);
    help_->setObjectName(app::qt(key_) + " help");

    QHBoxLayout* editors = make_row(editor_row_, {}, 6);
    editors->addWidget(editor, 1);
    if (setting_.type == SettingType::File || setting_.type == SettingType::Model)
        pickers_ << make_browse_button();
    if (setting_.type == SettingType::Model) {
        pickers_ << make_model_picker(app::qt(key_) + " runs", setting_, draft,
                                      [this](const QString& model) { apply_choice(model); });
    }
    for (QWidget* picker : pickers_) editors->addWidget(picker, 0, Qt::AlignTop);
    if (combo_ == nullptr && !setting_.choices.empty())
        editors->addWidget(make_choices_button(), 0, Qt::AlignTop);

    const bool is_member = setting_.group() != nullptr;
    if (is_member) setProperty("role", "member");
    QVBoxLayout* column = make_column(this, {is_member ? 12 : 0, 0, 0, 0}, 4);
    // Paths, model names and long text get the card's full width, unless usually one of a few choices.
    if (!pickers_.isEmpty() || (text_edit_ != nullptr && setting_.choices.empty())) {
        column->addLayout(labels);
        column->addWidget(editor_row_);
    } else {
        editor_row_->setFixedWidth(264);
        QHBoxLayout* row = make_row(nullptr, {}, 20);
        row->addLayout(labels, 1);
        row->addWidget(editor_row_, 0, Qt::AlignTop);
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
        draft_.apply(Json(fix_changes_));
    });
    auto* row = new QWidget;
    QHBoxLayout* parts = make_row(row, {}, 20);
    parts->addWidget(problem_, 1);
    parts->addWidget(fix_, 0, Qt::AlignTop);
    return row;
}

bool SettingField::event(QEvent* event) {
    if (event->type() == QEvent::Enter || event->type() == QEvent::Leave) update_active();
    return QFrame::event(event);
}

void SettingField::update_active() {
    caption_->set_active(underMouse() || isAncestorOf(QApplication::focusWidget()));
}

void SettingField::reset() {
    if (!setting_.is(kRequired) && !draft_.is_locked(key_)) draft_.reset(key_);
}

void SettingField::toggle_sweep() {
    const bool swept = draft_.sweep().contains(key_);
    if (!swept && !(draft_.allows_sweeps() && can_be_swept(setting_))) return;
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
    forward_undo_to_window(sweep_);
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
    // Leave the text alone while the user types, so that a trailing comma stays.
    if (swept && app::sweep_values(setting_, sweep_->text()) != draft_.sweep().at(key_))
        sweep_->setText(app::sweep_text(draft_.sweep().at(key_)));
    QWidget* editor = swept ? sweep_ : editor_row_->layout()->itemAt(0)->widget();
    if (editor == focusProxy()) return;
    set_style_property(focusProxy(), "refused", false);
    setFocusProxy(editor);
    swept ? sweep_row_->show() : editor_row_->setEnabled(true);
    if (had_focus) setFocus();
    swept ? editor_row_->setEnabled(false) : sweep_row_->hide();
}

bool SettingField::is_advanced() const {
    return setting_.is(kAdvanced);
}

bool SettingField::is_significant() const {
    if (draft_.sweep().contains(key_)) return true;
    return setting_.type == SettingType::Group ? check_box_->isChecked()
                                               : text_edit_ != nullptr && !text().isEmpty();
}

QWidget* SettingField::make_editor() {
    if (setting_.type == SettingType::Group) {
        check_box_ = new QCheckBox;
        connect(check_box_, &QCheckBox::clicked, this, [this](bool on) { draft_.switch_group(key_, on); });
        return check_box_;
    }
    if (setting_.is(kMultiline) || setting_.type == SettingType::Object) return make_long_editor();
    if (setting_.type == SettingType::Boolean) {
        check_box_ = new QCheckBox;
        connect(check_box_, &QCheckBox::clicked, this, [this](bool on) { draft_.set(key_, Json(on)); });
        return check_box_;
    }
    if (setting_.type != SettingType::Choice) return make_line_editor();
    combo_ = new ComboBox;
    if (setting_.is(kNullable)) combo_->addItem(app::field_placeholder(setting_), QString());
    for (const std::string& choice : setting_.choices) combo_->addItem(app::qt(choice), app::qt(choice));
    connect(combo_, &QComboBox::activated, this,
            [this] { draft_.set(key_, app::field_value(setting_, combo_->currentData().toString())); });
    return combo_;
}

QWidget* SettingField::make_line_editor() {
    line_edit_ = new QLineEdit;
    line_edit_->setMaxLength(std::numeric_limits<int>::max());

    connect(line_edit_, &QLineEdit::textEdited, this, &SettingField::store_text);
    if (!setting_.unit.empty()) {
        QLabel* unit = make_label(app::qt(setting_.unit), "note");
        unit->setAttribute(Qt::WA_TransparentForMouseEvents);
        make_row(line_edit_, {0, 0, 10, 0})->addWidget(unit, 0, Qt::AlignRight);
        line_edit_->setTextMargins(0, 0, fontMetrics().horizontalAdvance(unit->text()) + 8, 0);
    }
    return line_edit_;
}

QWidget* SettingField::make_long_editor() {
    text_edit_ = new GrowingText(14);
    if (setting_.type == SettingType::Object) text_edit_->setFont(fixed_font());
    text_edit_->setPlaceholderText(app::field_placeholder(setting_));
    connect(text_edit_, &QPlainTextEdit::textChanged, this, &SettingField::store_text);
    return text_edit_;
}

QWidget* SettingField::make_choices_button() {
    QToolButton* button = make_tool_button(app::qt(key_) + " words", make_icon(Icon::Down, ColorRole::Muted),
                                           "Choose a common value");
    button->setPopupMode(QToolButton::InstantPopup);
    auto* menu = new QMenu(button);
    button->setMenu(menu);
    for (const std::string& choice : setting_.choices)
        menu->addAction(app::qt(choice), this, [this, choice] { apply_choice(app::qt(choice)); });
    return button;
}

QWidget* SettingField::make_browse_button() {
    const bool is_file = setting_.type == SettingType::File;
    const QString purpose = is_file ? "Choose a file" : "Choose a model's folder";
    const QString file_filter =
        setting_.is(kData) ? "Data (*.jsonl *.json *.csv *.tsv *.txt *.parquet *.arrow *.gz);;All files (*)"
        : key_.ends_with(".file") ? "Python (*.py);;All files (*)"
                                  : "";
    QToolButton* button =
        make_tool_button(app::qt(key_) + " browse", make_icon(Icon::Folder, ColorRole::Muted), purpose);
    connect(button, &QToolButton::clicked, this, [this, is_file, purpose, file_filter] {
        const QString start = text().contains("://") ? QString() : text();
        const QString path = is_file ? QFileDialog::getOpenFileName(this, purpose, start, file_filter)
                                     : QFileDialog::getExistingDirectory(this, purpose);
        if (!path.isEmpty()) apply_choice(path);
    });
    return button;
}

void SettingField::apply_choice(const QString& text) {
    draft_.apply({{key_, app::field_value(setting_, text).value_or(Json())}});
}

QString SettingField::text() const {
    return text_edit_ != nullptr ? text_edit_->text() : line_edit_->text();
}

void SettingField::show_text(const QString& text) {
    if (line_edit_ != nullptr) {
        if (text == line_edit_->text()) return;
        line_edit_->setText(text);
        // The end of a path or a model's name stays in view, since it is the most informative part.
        if (pickers_.isEmpty()) line_edit_->setCursorPosition(0);
    } else if (text != text_edit_->text()) {
        const QSignalBlocker blocker(text_edit_);
        text_edit_->setPlainText(text);
        text_edit_->updateGeometry();
    }
}

void SettingField::store_text() {
    // A list of numbers in brackets is a sweep, as on the command line.
    const bool is_number = setting_.type == SettingType::Integer || setting_.type == SettingType::Number;
    if (is_number && text().startsWith('[') && text().endsWith(']'))
        return draft_.apply({{key_, app::sweep_values(setting_, text().chopped(1).mid(1))}});
    // So is a number followed by a comma and a space. A comma alone may be a thousands separator.
    if (is_number && !text().startsWith('[') && text().contains(", ") && draft_.allows_sweeps() &&
        can_be_swept(setting_)) {
        const QString typed = text();
        draft_.apply({{key_, app::sweep_values(setting_, typed)}});
        if (sweep_ != nullptr) sweep_->setText(typed);
        return;
    }
    draft_.set(key_, app::field_value(setting_, text()));
}

void SettingField::show_placeholder() {
    if (line_edit_ == nullptr) return;
    if (key_ == "data.train" && environment_may_give_prompts(draft_.document()))
        return line_edit_->setPlaceholderText("none: reset() gives the prompts");
    const QString name = setting_.key == "rewards[].name"
                             ? draft_.reward_name(std::stoi(key_.substr(key_.find('[') + 1)))
                             : QString();
    line_edit_->setPlaceholderText(name.isEmpty() ? app::field_placeholder(setting_, draft_.algorithm())
                                                  : name);
}

void SettingField::load_lock() {
    const bool locked = draft_.is_locked(key_);
    editor_row_->setEnabled(!locked && !draft_.sweep().contains(key_));
    help_->setText(locked ? "A fork cannot change this: it continues from the parent run's checkpoint."
                          : app::field_help(setting_));
}

void SettingField::load() {
    const Json value = draft_.value(key_);
    const QString text = app::field_text(setting_, value);
    if (check_box_ != nullptr) {
        check_box_->setChecked(setting_.type == SettingType::Group ? value.is_object() : value == true);
    } else if (combo_ != nullptr) {
        combo_->setPlaceholderText(
            text.isEmpty() ? "choose" : text);  // also shows a value that is not among the choices
        combo_->setCurrentIndex(combo_->findData(text));
    } else {
        show_text(text);
    }
    show_placeholder();
    load_sweep();
    load_lock();
    // A served reward's model is a name on its server, so there is nothing to pick.
    if (setting_.key == "rewards[].model") {
        const Json type = draft_.value(key_.substr(0, key_.find('.')) + ".type");
        const bool is_served = type.is_string() && reward_spec(type.get<std::string>()).is_served();
        for (QWidget* picker : pickers_) picker->setHidden(is_served);
    }
}

bool SettingField::show_problems(const std::vector<Problem>& problems) {
    QStringList lines;
    bool refused = false;
    fix_changes_ = nullptr;
    for (const Problem& problem : problems) {
        if (problem.key != key_) continue;
        const bool error = problem.level == Problem::Level::Error;
        refused = refused || error;
        if (fix_changes_.empty()) fix_changes_ = fix_of(problem);
        lines << (error ? "Error: " : "Warning: ") + app::qt(problem.message + " " + problem.fix).trimmed();
    }
    // An empty field whose placeholder says "required" needs no error as well. The side panel lists it.
    if (setting_.is(kRequired) && combo_ == nullptr && text().isEmpty() && focusProxy() != sweep_)
        lines.clear();
    problem_->setText(lines.join('\n'));
    problem_row_->setVisible(!lines.isEmpty());
    fix_->setVisible(!fix_changes_.empty());
    if (!fix_changes_.empty()) label_fix_button(fix_, fix_changes_, 230);
    set_style_property(problem_, "role", refused ? "error" : "warning");
    set_style_property(focusProxy(), "refused", refused && !lines.isEmpty());
    return !lines.isEmpty();
}

}  // namespace reins::ui
