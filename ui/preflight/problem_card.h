// Lists the draft's problems, each with a link to its field and, if there is one, a fix button.
#pragma once

#include "ui/preflight/side_card.h"

class QPushButton;

namespace reins {
struct Problem;
}

namespace reins::app {
class ConfigDraft;
class Preflight;
}  // namespace reins::app

namespace reins::ui {

class DraftPane;

class ProblemCard : public SideCard {
public:
    ProblemCard(app::ConfigDraft& draft, app::Preflight& preflight, DraftPane& pane);

private:
    void show_problems();
    QWidget* make_entry(const Problem& problem);

    app::ConfigDraft& draft_;
    const app::Preflight& preflight_;
    DraftPane& pane_;
    QPushButton* full_;
};

}  // namespace reins::ui
