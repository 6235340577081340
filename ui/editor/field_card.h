// A card for one form section or one reward: the fields that apply, with the advanced ones collapsed.
#pragma once

#include <QFrame>
#include <set>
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

// The form's filter. While it is active, no field is collapsed.
struct FieldFilter {
    QString search;
    bool changed_only = false;
    bool basics_only = false;           // unless the filter is active
    std::set<std::string> shown_above;  // keys whose fields are among the search's best matches

    bool is_active() const { return changed_only || !search.trimmed().isEmpty(); }
};

class FieldCard : public QFrame {
    Q_OBJECT

public:
    // `corner` is placed to the right of the title, and may be null. A card with one can be folded.
    FieldCard(const QString& title, const std::vector<std::string>& keys, app::ConfigDraft& draft,
              QWidget* corner = nullptr);

    // Loads the draft's values. Expands the card if an advanced template, object or group is in use.
    void load();
    // Expands the card if an advanced field has a problem.
    void show_problems(const std::vector<Problem>& problems);
    void set_filter(const FieldFilter& filter);
    // Whether any of its fields applies and passes the filter.
    bool has_matching_fields() const;
    // Inserts `widget` below the fields that are never collapsed.
    void add_widget(QWidget* widget);
    // Adds `widget` to the field of `key`, with which it is shown and hidden.
    void add_widget(QWidget* widget, const std::string& key);
    // Null if this card has no applicable field for `key`.
    SettingField* find(const std::string& key) const;
    void set_expanded(bool expanded);
    // These two are for a card that can be folded down to its title.
    void set_title(const QString& title);
    void set_folded(bool folded);

private:
    bool is_available(const SettingField* field) const;

    app::ConfigDraft& draft_;
    QList<SettingField*> fields_;
    QPushButton* expand_button_;
    QPushButton* fold_button_ = nullptr;
    FieldFilter filter_;
    bool folded_ = false;
    bool had_problem_ = false;
    bool expanded_ = false;
    bool had_significant_setting_ = false;
    bool had_advanced_problem_ = false;
};

}  // namespace reins::ui
