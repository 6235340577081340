// A rank's estimated memory by component, against the free memory, with suggestions for reducing it.
#pragma once

#include "schema/replies/check_reply.h"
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
    void on_preflight_changed();
    void show_estimate();
    void add_legend();
    void show_suggestions(bool shown);

    app::ConfigDraft& draft_;
    const app::Preflight& preflight_;
    std::optional<MemoryEstimate> estimate_;
    QPushButton* expand_button_;
    QWidget* suggestions_;
};

}  // namespace reins::ui
