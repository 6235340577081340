#include "ui/preflight/dry_run_card.h"

#include <QProgressBar>

#include "app/editor/config_draft.h"
#include "app/preflight/dry_run.h"
#include "app/widgets/formatting.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

DryRunCard::DryRunCard(const app::ConfigDraft& draft, app::DryRun& dry_run)
    : SideCard("Dry run"),
      dry_run_(dry_run),
      close_(make_button({}, "quiet")),
      outdated_(make_paragraph("The settings have changed since. F6 repeats the dry run.", "warning")) {
    close_->setObjectName("close dry run");
    add_to_heading(close_);
    layout()->addWidget(outdated_);
    connect(close_, &QPushButton::clicked, &dry_run, &app::DryRun::clear);
    connect(&dry_run, &app::DryRun::changed, this, &DryRunCard::show_state);
    connect(&draft, &app::ConfigDraft::changed, this,
            [this] { outdated_->setHidden(dry_run_.is_current()); });
    hide();
}

void DryRunCard::show_state() {
    using State = app::DryRun::State;
    const State state = dry_run_.state();
    clear();
    setVisible(state != State::None);
    set_title(state == State::Failed ? "The dry run failed" : "Dry run");
    set_style_property(this, "trouble", state == State::Failed ? "danger" : "");
    close_->setText(state == State::Running ? "Cancel" : "Dismiss");
    outdated_->setHidden(dry_run_.is_current());
    if (state == State::Running) {
        auto* busy = new QProgressBar;
        busy->setRange(0, 0);
        body()->addWidget(busy);
        add_note("Loading the models and running one real step. Nothing is saved.");
    } else if (state == State::Failed) {
        add_note(app::abbreviated(dry_run_.failure()), "")->setToolTip(plain_tooltip(dry_run_.failure()));
    } else if (state == State::Done) {
        show_results();
    }
}

void DryRunCard::show_results() {
    const DryRunReply& result = dry_run_.result();
    for (const auto& [name, seconds] : {std::pair{"Loading", result.load_seconds},
                                        {"One step", result.step_seconds},
                                        {"Full run, projected", result.projected_seconds}}) {
        if (seconds) add_value_row(name, app::format_seconds(*seconds));
    }
    if (result.peak_memory_bytes)
        add_value_row("Peak memory per rank", app::format_size(*result.peak_memory_bytes));
    if (result.estimated_bytes) add_value_row("Estimated peak", app::format_size(*result.estimated_bytes));
    QStringList notes;
    for (const std::string& note : result.notes) notes << app::qt(note);
    if (!notes.isEmpty()) add_note(notes.join(' '));
}

}  // namespace reins::ui
