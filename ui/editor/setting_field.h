// One setting in the form: its label and help, the editor that fits its type, and what is wrong with it.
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
    // A sweep, a group that is on, or a template or object that is given: too much to leave folded away.
    bool shapes_the_run() const;
    // Shows the draft's value, and changes nothing in the draft.
    void load();
    // Shows those of `problems` that are this setting's. True if there is one.
    bool show_problems(const std::vector<Problem>& problems);
    void reset();
    // Turns its value into a list of one, to add to, or a list back into its first value.
    void toggle_sweep();

protected:
    bool event(QEvent* event) override;

private:
    QWidget* make_editor();
    QWidget* make_line_editor();
    QWidget* make_long_editor();
    QWidget* make_browse_button();
    QWidget* make_word_button();
    QWidget* make_problem_row();
    void add_sweep_row();
    void load_sweep();
    void show_activity();
    void take_choice(const QString& text);
    QString text() const;
    void show_text(const QString& text);
    void store_text();

    std::string key_;
    const Setting& setting_;
    app::ConfigDraft& draft_;
    QLineEdit* line_ = nullptr;  // one of these four is set
    GrowingText* long_ = nullptr;
    QComboBox* choice_ = nullptr;
    QCheckBox* flag_ = nullptr;
    QList<QWidget*> pickers_;  // of a folder or a model
    FieldCaption* caption_;
    QWidget* slot_;                 // the editor and its buttons
    QWidget* sweep_row_ = nullptr;  // made when it is first needed
    QLineEdit* sweep_ = nullptr;
    QLabel* problem_;
    QPushButton* fix_;
    QWidget* problem_row_;
    Json mending_;
};

}  // namespace reins::ui
