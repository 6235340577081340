// The memory that a rank will need, in its parts, against what is free, and the ways to need less.
#pragma once

#include "app/preflight/check_report.h"
#include "ui/preflight/side_card.h"

class QPushButton;

namespace reins::app {
class ConfigDraft;
class Preflight;
}  // namespace reins::app

namespace reins::ui {

class MemoryCard : public SideCard {
public:
    MemoryCard(app::ConfigDraft& draft, const app::Preflight& preflight);

private:
    void follow_check();
    void show_figures();
    void add_legend();
    void show_ways(bool shown);

    app::ConfigDraft& draft_;
    const app::Preflight& preflight_;
    std::optional<app::MemoryFigures> figures_;
    QPushButton* fold_;
    QWidget* ways_;
};

}  // namespace reins::ui
