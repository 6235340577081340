// One setting in the form: its label, help text, problems and an editor for its type.
#pragma once

#include <QFrame>
#include <string>

#include "base/json/json.h"

class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;
class QPushButton;

namespace reins {
struct Problem;
struct Setting;
namespace app {
class ConfigDraft;
}
}  // namespace reins

namespace reins::ui {

class FieldCaption;
class GrowingText;

class SettingField : public QFrame {
    Q_OBJECT

public:
    // The editor's object name is the key.
    SettingField(std::string key, app::ConfigDraft& draft);

    const std::string& key() const { return key_; }
    bool is_advanced() const;
    // True for a sweep, an enabled group, or a template or object that is set: too important to leave
    // collapsed.
    bool is_significant() const;
    // Shows the draft's value without modifying the draft.
    void load();
    // Shows the problems that belong to this setting. Returns true if there are any.
    bool show_problems(const std::vector<Problem>& problems);
    void reset();
    // Turns the value into a one-item list that the user can extend, or a list back into its first value.
    void toggle_sweep();

protected:
    bool event(QEvent* event) override;

private:
    QWidget* make_editor();
    QWidget* make_line_editor();
    QWidget* make_long_editor();
    QWidget* make_browse_button();
    QWidget* make_choices_button();
    QWidget* make_problem_row();
    void add_sweep_row();
    void load_sweep();
    void load_lock();
    void show_placeholder();
    void update_active();
    void apply_choice(const QString& text);
    QString text() const;
    void show_text(const QString& text);
    void store_text();

    std::string key_;
    const Setting& setting_;
    app::ConfigDraft& draft_;
    QLineEdit* line_edit_ = nullptr;  // exactly one of these four editors is set
    GrowingText* text_edit_ = nullptr;
    QComboBox* combo_ = nullptr;
    QCheckBox* check_box_ = nullptr;
    QList<QWidget*> pickers_;  // buttons that pick a path or a model
    FieldCaption* caption_;
    QLabel* help_;
    QWidget* editor_row_;           // the editor and its buttons
    QWidget* sweep_row_ = nullptr;  // created on first use
    QLineEdit* sweep_ = nullptr;
    QLabel* problem_;
    QPushButton* fix_;
    QWidget* problem_row_;
    Json fix_changes_;
};

}  // namespace reins::ui
