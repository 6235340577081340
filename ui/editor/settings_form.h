// The form, generated from the settings table: a card for each section and for each reward.
#pragma once

#include <QScrollArea>
#include <string>
#include <vector>

#include "base/problem.h"
#include "ui/editor/field_card.h"

class QLabel;
class QPushButton;
class QVBoxLayout;

namespace reins::ui {

class NameMatches;
class ToolPicker;

class SettingsForm : public QScrollArea {
    Q_OBJECT

public:
    explicit SettingsForm(app::ConfigDraft& draft);

    void show_problems(const std::vector<Problem>& problems);
    bool has_field(const std::string& key) const;
    // Expands the card that holds the field of `key`, scrolls to the field and focuses it.
    void reveal(const std::string& key);
    void set_filter(const FieldFilter& filter);
    void focus_first_field();
    // Null if no field has the focus.
    SettingField* focused_field() const;

signals:
    void all_settings_requested();

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void rebuild();
    void show_name_matches();
    void show_cards();

    app::ConfigDraft& draft_;
    QList<FieldCard*> sections_;
    QList<FieldCard*> rewards_;
    QVBoxLayout* reward_column_;
    QPushButton* add_reward_;
    NameMatches* name_matches_;
    QPushButton* all_settings_;
    QLabel* no_match_;
    QWidget* device_picker_;
    ToolPicker* tool_picker_;
    FieldFilter filter_;
    std::vector<Problem> problems_;
};

}  // namespace reins::ui
