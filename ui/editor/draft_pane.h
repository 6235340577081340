// Shows the draft as a short form, a full form or JSON, below a toolbar with search, a filter and undo.
#pragma once

#include <QWidget>
#include <string>

class QCheckBox;
class QLineEdit;
class QTabBar;

namespace reins::app {
class ConfigDraft;
}

namespace reins::ui {

class JsonView;
class SettingsForm;

class DraftPane : public QWidget {
    Q_OBJECT

public:
    enum View { Basics, AllSettings, JsonText };

    explicit DraftPane(app::ConfigDraft& draft);

    SettingsForm& form() const { return *form_; }
    const JsonView& json() const { return *json_; }

    // Shows the field of `key`, clearing any filter or collapsed section that hides it.
    void reveal(const std::string& key);
    void show_view(View view);
    // If not `shown`, returns to the form that was shown last.
    void show_json(bool shown);
    void toggle_json();
    void search();
    void toggle_changed_only();
    void clear_filter();
    // These two act on the field that has the focus.
    void reset_field();
    void sweep_field();

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    QLayout* make_bar(app::ConfigDraft& draft);

    QTabBar* views_;
    QLineEdit* search_;
    QCheckBox* changed_only_;
    SettingsForm* form_;
    JsonView* json_;
    View form_view_ = AllSettings;
};

}  // namespace reins::ui
