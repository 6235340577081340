#include "ui/prompts/prompt_actions.h"

#include <QFileDialog>

#include "app/backend/backend_call.h"
#include "app/prompts/prompt_table.h"
#include "app/run/attached_run.h"
#include "app/samples/sample_export.h"
#include "app/widgets/formatting.h"
#include "ui/prompts/prompt_table_view.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/save_dialog.h"

namespace reins::ui {

PromptActions::PromptActions(app::AttachedRun& run, const app::PromptTable& prompts,
                             const PromptTableView& view, Banner& outcome)
    : run_(run),
      prompts_(prompts),
      view_(view),
      outcome_(outcome),
      open_(make_button("Open samples")),
      export_(make_button({})),
      fork_(make_button({})) {
    open_->setObjectName("open prompt samples");
    open_->setToolTip("Show one selected prompt's samples in the Samples tab (Enter)");
    export_->setObjectName("export prompts");
    export_->setToolTip("Save the original rows, with all their columns, as a dataset to train on");
    fork_->setObjectName("fork without prompts");
    QHBoxLayout* row = make_row(this);
    for (QPushButton* button : {open_, export_, fork_}) row->addWidget(button);

    connect(open_, &QPushButton::clicked, this, [this] { emit open_requested(view_.selected_row()); });
    connect(export_, &QPushButton::clicked, this, [this] {
        if (running_export_ == nullptr) return ask_for_file();
        running_export_->cancel();
        running_export_.clear();
        show_state();
    });
    connect(fork_, &QPushButton::clicked, this, [this] {
        const std::vector<int64_t> rows = chosen_rows();
        emit fork_requested({rows.begin(), rows.end()});
    });
    connect(&view, &PromptTableView::selection_changed, this, &PromptActions::show_state);
    connect(&prompts, &app::PromptTable::changed, this, &PromptActions::show_state);
    connect(&run, &app::AttachedRun::status_changed, this, &PromptActions::show_state);
    show_state();
}

std::vector<int64_t> PromptActions::chosen_rows() const {
    return view_.selected_row() >= 0 ? view_.selected_ids() : prompts_.ledger().ids;
}

void PromptActions::show_state() {
    const index::LedgerReply& ledger = prompts_.ledger();
    const int64_t selected = view_.selected_count();
    const int64_t count = selected > 0 ? selected : prompts_.rowCount();
    const bool is_ready = count > 0 && !prompts_.is_searching();
    const QString what = is_ready ? app::counted(count, "prompt") : "prompts";
    open_->setEnabled(selected == 1);
    export_->setVisible(ledger.has_rows);
    export_->setText(running_export_ != nullptr ? "Cancel the export" : "Export " + what + "…");
    export_->setEnabled(is_ready || running_export_ != nullptr);

    const bool is_choice = selected > 0 || count < ledger.total;
    const std::optional<Status>& status = run_.status();
    const bool has_checkpoint = status && status->checkpoint_step;
    fork_->setVisible(ledger.has_rows);
    fork_->setText(is_choice ? "Fork without " + what + "…" : "Fork without…");
    fork_->setEnabled(is_ready && is_choice && has_checkpoint);
    fork_->setToolTip(!has_checkpoint ? "A fork needs a checkpoint, and this run has none."
                      : !is_choice    ? "Select prompts, or choose a class, to skip them in a fork."
                                      : "Continue from a checkpoint in a new run that skips these prompts");
}

// Captures the rows now, since a live run may change the list while the user picks a file.
void PromptActions::ask_for_file() {
    const std::vector<int64_t> rows = chosen_rows();
    QFileDialog* dialog =
        make_save_dialog(this, "Export " + app::counted(std::ssize(rows), "prompt"),
                         run_.name().replace('/', '-') + "-prompts.jsonl", "JSON Lines (*.jsonl)");
    connect(dialog, &QFileDialog::fileSelected, this,
            [this, rows](const QString& file) { export_rows(rows, file); });
    dialog->open();
}

void PromptActions::export_rows(const std::vector<int64_t>& rows, const QString& file) {
    outcome_.show_message({});
    running_export_ = new app::SampleExport(
        run_.host(),
        QStringList{"prompts", run_.folder(), "--format", "dataset"} + app::list_arguments("--rows", rows),
        file);
    connect(running_export_, &app::SampleExport::ended, this,
            [this, file, count = std::ssize(rows)](const QString& failure) {
                if (failure.isEmpty()) {
                    outcome_.show_message(
                        QString("Exported %1 to %2").arg(app::counted(count, "prompt"), file),
                        Banner::Level::Done);
                } else {
                    outcome_.show_message(QString("%1 was not written: %2").arg(file, failure));
                }
                running_export_.clear();
                show_state();
            });
    show_state();
}

}  // namespace reins::ui
