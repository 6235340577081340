// A section of the form, or one reward: the fields that apply, with the advanced ones folded.
#pragma once

#include <QFrame>
#include <string>
#include <vector>

class QPushButton;

namespace reins {
struct Problem;
namespace app {
class ConfigDraft;
}
}  // namespace reins

namespace reins::ui {

class SettingField;

class FieldCard : public QFrame {
    Q_OBJECT

public:
    // `corner` stands opposite the title, and may be null.
    FieldCard(const QString& title, const std::vector<std::string>& keys, app::ConfigDraft& draft,
              QWidget* corner = nullptr);

    // Unfolds for an advanced template, object or group that is in use.
    void load();
    // Unfolds if an advanced field has one.
    void show_problems(const std::vector<Problem>& problems);
    // Whether any of its fields applies.
    bool has_use() const;
    // Null if the key has no field here that applies.
    SettingField* find(const std::string& key) const;
    void unfold(bool unfolded);

private:
    app::ConfigDraft& draft_;
    QList<SettingField*> fields_;
    QPushButton* fold_;
    bool unfolded_ = false;
    bool had_shaping_setting_ = false;
    bool had_folded_problem_ = false;
};

}  // namespace reins::ui
