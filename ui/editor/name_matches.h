// The card above a search's results: the settings that were found by another trainer's name, ready to edit.
#pragma once

#include <QFrame>
#include <vector>

#include "app/editor/setting_search.h"

namespace reins::ui {

class SettingField;

class NameMatches : public QFrame {
    Q_OBJECT

public:
    explicit NameMatches(app::ConfigDraft& draft);

    // Hidden while there are none. Returns true if they differ from those shown before.
    bool show_matches(std::vector<app::NameMatch> matches);
    const QList<SettingField*>& fields() const { return fields_; }

private:
    void add_match(const app::NameMatch& match);

    app::ConfigDraft& draft_;
    std::vector<app::NameMatch> matches_;
    QList<SettingField*> fields_;
};

}  // namespace reins::ui
