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

// What the form is narrowed to. While it narrows, no field is folded away.
struct FieldFilter {
    QString search;
    bool changed_only = false;

    bool narrows() const { return changed_only || !search.trimmed().isEmpty(); }
};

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
    void set_filter(const FieldFilter& filter);
    // Whether any of its fields applies and passes the filter.
    bool has_use() const;
    // Under the fields that are never folded.
    void add_part(QWidget* part);
    // Null if the key has no field here that applies.
    SettingField* find(const std::string& key) const;
    void unfold(bool unfolded);

private:
    bool offers(const SettingField* field) const;

    app::ConfigDraft& draft_;
    QList<SettingField*> fields_;
    QPushButton* fold_;
    FieldFilter filter_;
    bool unfolded_ = false;
    bool had_shaping_setting_ = false;
    bool had_folded_problem_ = false;
};

}  // namespace reins::ui
