// Shows a dry run's progress and then its measurements. Hidden until the first dry run.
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
    void show_results();

    const app::DryRun& dry_run_;
    QPushButton* close_;
    QLabel* outdated_;
};

}  // namespace reins::ui
