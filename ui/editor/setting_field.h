// One setting in the form: its label and help, the editor that fits its type, and what is wrong with it.
#pragma once

#include <QWidget>
#include <string>

class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;

namespace reins {
struct Problem;
struct Setting;
namespace app {
class ConfigDraft;
}
}  // namespace reins

namespace reins::ui {

class SettingField : public QWidget {
    Q_OBJECT

public:
    // The editor's object name is the key.
    SettingField(std::string key, app::ConfigDraft& draft);

    const std::string& key() const { return key_; }
    bool is_advanced() const;
    // Shows the draft's value, and changes nothing in the draft.
    void load();
    // Shows those of `problems` that are this setting's. True if there is one.
    bool show_problems(const std::vector<Problem>& problems);

private:
    QWidget* make_editor();
    QWidget* make_line_editor();
    QWidget* make_browse_button();
    void store_text();

    std::string key_;
    const Setting& setting_;
    app::ConfigDraft& draft_;
    QLineEdit* line_ = nullptr;  // one of these three is set
    QComboBox* choice_ = nullptr;
    QCheckBox* flag_ = nullptr;
    QLabel* problem_;
};

}  // namespace reins::ui
