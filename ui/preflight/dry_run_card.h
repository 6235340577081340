// A dry run while it goes, and then what it measured. Hidden before the first.
#pragma once

#include "ui/preflight/side_card.h"

class QPushButton;

namespace reins::app {
class ConfigDraft;
class DryRun;
}  // namespace reins::app

namespace reins::ui {

class DryRunCard : public SideCard {
public:
    DryRunCard(const app::ConfigDraft& draft, app::DryRun& dry_run);

private:
    void show_state();
    void show_measures();

    const app::DryRun& dry_run_;
    QPushButton* close_;
    QLabel* outdated_;
};

}  // namespace reins::ui
