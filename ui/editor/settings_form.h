// The form, generated from the settings table: a card for each section and for each reward.
#pragma once

#include <QScrollArea>
#include <string>
#include <vector>

class QPushButton;
class QVBoxLayout;

namespace reins {
struct Problem;
namespace app {
class ConfigDraft;
}
}  // namespace reins

namespace reins::ui {

class FieldCard;

class SettingsForm : public QScrollArea {
    Q_OBJECT

public:
    explicit SettingsForm(app::ConfigDraft& draft);

    void show_problems(const std::vector<Problem>& problems);
    bool has_field(const std::string& key) const;
    // Unfolds the key's field, scrolls to it and gives it the focus.
    void reveal(const std::string& key);

private:
    void reshape();
    FieldCard* make_reward_card(int index);

    app::ConfigDraft& draft_;
    QList<FieldCard*> sections_;
    QList<FieldCard*> rewards_;
    QVBoxLayout* reward_column_;
    QPushButton* add_reward_;
};

}  // namespace reins::ui
