#include "ui/editor/run_editor.h"

#include <QFileDialog>

#include "app/backend/background.h"
#include "app/editor/config_draft.h"
#include "app/editor/draft_call.h"
#include "app/editor/importing.h"
#include "app/preflight/dry_run.h"
#include "app/preflight/preflight.h"
#include "app/widgets/formatting.h"
#include "schema/config/migration.h"
#include "ui/editor/draft_pane.h"
#include "ui/editor/fork_strip.h"
#include "ui/editor/json_view.h"
#include "ui/editor/open_button.h"
#include "ui/editor/settings_form.h"
#include "ui/editor/sweep_dialog.h"
#include "ui/hosts/host_picker.h"
#include "ui/preflight/preflight_panel.h"
#include "ui/theme/icon.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/elided_label.h"
#include "ui/window/trust_dialog.h"

namespace reins::ui {

RunEditor::RunEditor(const app::HostList& hosts)
    : draft_(new app::ConfigDraft(this)),
      preflight_(new app::Preflight(*draft_, this)),
      dry_run_(new app::DryRun(*draft_, this)),
      pane_(new DraftPane(*draft_)),
      panel_(new PreflightPanel(*draft_, *preflight_, *dry_run_, *pane_)),
      banner_(Banner::dismissable()),
      unsaved_banner_(new Banner("Start an empty form")),
      host_picker_(new HostPicker(*draft_, hosts)),
      fork_(new ForkStrip),
      title_(make_label({}, "title")),
      origin_(new ElidedLabel),
      sweep_(make_button("Sweep…")),
      dry_run_button_(make_button("Dry run")),
      queue_(make_button({})),
      start_(make_button({}, "primary")),
      clean_document_(draft_->document()) {
    banner_->setObjectName("editor banner");
    unsaved_banner_->findChild<QPushButton*>()->setObjectName("empty form");
    QVBoxLayout* column = make_column(this, {kPageMargin, 14, 6, 0}, 8);
    QVBoxLayout* top = make_column(nullptr, {0, 0, 14, 0}, 10);
    column->addLayout(top);
    top->addLayout(make_header());
    top->addWidget(host_picker_);
    top->addWidget(fork_);
    top->addWidget(unsaved_banner_);
    top->addWidget(banner_);
    QHBoxLayout* body = make_row(nullptr, {}, 4);
    column->addLayout(body, 1);
    body->addWidget(pane_, 1);
    body->addWidget(panel_);
    connect(draft_, &app::ConfigDraft::changed, this, [this] {
        banner_->show_message({});
        unsaved_banner_->show_message({});
        show_buttons();
    });
    connect(unsaved_banner_, &Banner::action_triggered, this, &RunEditor::clear);
    preflight_->set_more_problems([this] { return more_problems(); });
    connect(&pane_->json(), &JsonView::error_changed, preflight_, &app::Preflight::run_quick_check);
    connect(preflight_, &app::Preflight::changed, this, [this] {
        pane_->form().show_problems(preflight_->problems());
        show_buttons();
    });
    connect(fork_, &ForkStrip::refused, this,
            [this](const QString& message) { banner_->show_message(message); });
    connect(fork_, &ForkStrip::from_scratch_requested, this,
            [this] { draft_->replace(draft_->document(), "a clone of " + fork_->plan().parent_name); });
    connect(fork_, &ForkStrip::plan_changed, this, [this](const app::ForkPlan& plan) {
        // Settings may differ between checkpoints, so an unedited form is reloaded from the new one.
        if (!draft_->is_fork()) return;
        if (draft_->document() == fork_->plan().document()) return fork(plan);
        fork_->show_plan(plan);
        preflight_->run_quick_check();
    });
    connect(dry_run_, &app::DryRun::changed, this, [this] {
        show_buttons();
        if (dry_run_->state() == app::DryRun::State::Failed && dry_run_->is_current())
            preflight_->run_full_check();
    });
    show_buttons();
}

QLayout* RunEditor::make_header() {
    auto* open = new OpenButton;
    connect(open, &OpenButton::file_requested, this, &RunEditor::ask_to_open);
    connect(open, &OpenButton::import_requested, this, &RunEditor::ask_to_import);
    connect(open, &OpenButton::preset_selected, this, [this](const QString& name) { this->open(name); });
    connect(open, &OpenButton::run_selected, this, &RunEditor::clone);
    QPushButton* save = make_button("Save…");
    save->setToolTip("Ctrl+S");
    sweep_->setObjectName("sweep");
    sweep_->setToolTip(
        "Queue a run for each of several learning rates, seeds or other values (Ctrl+Shift+M)");
    connect(sweep_, &QPushButton::clicked, this, &RunEditor::ask_for_sweep);
    dry_run_button_->setObjectName("dry run");
    dry_run_button_->setToolTip("Run one real step, and measure its time and memory (F6)");
    queue_->setObjectName("queue");
    queue_->setToolTip("Start when the devices are free (Ctrl+Shift+Enter)");
    start_->setObjectName("start");
    start_->setIcon(make_icon(Icon::Play, ColorRole::OnAccent));
    start_->setToolTip("Ctrl+Enter");
    connect(save, &QPushButton::clicked, this, &RunEditor::ask_to_save);
    connect(dry_run_button_, &QPushButton::clicked, this, &RunEditor::dry_run);
    connect(queue_, &QPushButton::clicked, this, &RunEditor::queue);
    connect(start_, &QPushButton::clicked, this, &RunEditor::start);

    QHBoxLayout* row = make_row();
    row->addWidget(title_);
    row->addSpacing(6);
    row->addWidget(origin_, 1);
    row->addWidget(open);
    row->addWidget(save);
    row->addSpacing(10);
    for (QPushButton* button : {dry_run_button_, sweep_, queue_, start_}) row->addWidget(button);
    return row;
}

void RunEditor::show_buttons() {
    const bool sweeps = !draft_->sweep().empty();
    const bool waits = !draft_->is_fork() && !preflight_->report().waits_for.empty();
    const bool is_saved = !file_.isEmpty() && !has_unsaved_changes();
    origin_->set_text(is_saved                     ? "saved as " + file_.section('/', -2)
                      : draft_->origin().isEmpty() ? "Fill in what is required, or open a preset."
                                                   : draft_->origin());
    title_->setText(draft_->is_fork() ? "Fork" : "New run");
    fork_->setVisible(draft_->is_fork());
    fork_->show_excluded_rows(draft_->value("data.exclude_rows"));
    sweep_->setHidden(draft_->is_fork());
    sweep_->setEnabled(busy_ == nullptr);
    host_picker_->setEnabled(busy_ == nullptr && !draft_->is_fork());
    // A dry run or a queued run would start at step 0, not at the checkpoint.
    dry_run_button_->setHidden(draft_->is_fork() || waits);
    queue_->setHidden(draft_->is_fork());
    dry_run_button_->setEnabled(!draft_->is_fork() && !waits &&
                                dry_run_->state() != app::DryRun::State::Running);
    queue_->setText(busy_ == queue_ ? "Queueing…"
                    : sweeps        ? "Queue " + app::counted(draft_->sweep_size(), "run")
                                    : "Queue");
    start_->setText(busy_ == start_ ? "Starting…" : "Start");
    queue_->setEnabled(busy_ == nullptr);
    start_->setEnabled(busy_ == nullptr);
    // A sweep can only be queued, and so can a run that starts from an unfinished one.
    set_style_property(queue_, "role", sweeps || waits ? "primary" : "");
    start_->setHidden((sweeps || waits) && !draft_->is_fork());
}

std::vector<Problem> RunEditor::more_problems() const {
    std::vector<Problem> problems =
        draft_->is_fork() ? fork_->plan().problems(draft_->resolved().document) : std::vector<Problem>();
    if (!pane_->json().error().isEmpty())
        problems.push_back({"", "The text in the JSON view has an error.", "Fix it, or revert it."});
    return problems;
}

void RunEditor::fork(const app::ForkPlan& plan) {
    with_trust(this, plan.parent.host, plan.parent.folder, plan.config, [this, plan] {
        fork_->show_plan(plan);
        draft_->set_planned_fork(plan.parent.host, plan.parent.folder);
        draft_->set_host(plan.parent.host);
        begin(plan.document(), "of " + app::one_line(plan.parent_name), plan.parent.folder);
    });
}

bool RunEditor::has_unsaved_changes() const {
    return draft_->document() != clean_document_ || !pane_->json().error().isEmpty();
}

bool RunEditor::is_edited() const {
    return has_unsaved_changes() &&
           (draft_->document() != opened_document_ || !pane_->json().error().isEmpty());
}

void RunEditor::new_run(bool basics) {
    if (basics) pane_->show_view(DraftPane::Basics);
    if (!is_edited()) {
        if (!basics) pane_->show_view(DraftPane::AllSettings);
        begin(app::empty_document(), {});
        return pane_->reveal("name");
    }
    unsaved_banner_->set_action_visible(true);
    unsaved_banner_->show_message("This form has changes that have not been saved or started.",
                                  Banner::Level::Warning);
}

void RunEditor::clear() {
    begin(app::empty_document(), {});
    clean_document_ = draft_->document();
    unsaved_banner_->show_message({});
    pane_->reveal("name");
}

void RunEditor::ask_for_sweep() {
    if (!draft_->is_fork() && has_valid_json({})) ui::ask_for_sweep(this, *draft_, [this] { queue(); });
}

void RunEditor::open(const QString& file_or_preset, const QString& error) {
    open_as(file_or_preset, "from " + file_or_preset.section('/', -2), error);
}

void RunEditor::clone(const QString& run_folder) {
    open_as(run_folder + "/config.json", "a clone of " + run_folder.section('/', -1), {});
}

void RunEditor::open_as(const QString& file_or_preset, const QString& origin, const QString& error) {
    app::in_background(
        this,
        [name = file_or_preset.toStdString()] { return std::pair(load_config(name), run_of_config(name)); },
        [this, origin, error,
         load_id = ++last_load_id_](const std::pair<Json, std::optional<RunFolder>>& loaded) {
            if (load_id != last_load_id_) return;
            const auto show = [this, origin, error, document = loaded.first] {
                begin(document, origin);
                banner_->show_message(error);
                if (!error.isEmpty()) preflight_->run_full_check();
                emit opened();
            };
            // Ask here: `reins` gets a copy of the document, so it cannot tell whose code it would run.
            if (!loaded.second) return show();
            with_trust(this, {}, loaded.second->root().c_str(), loaded.first, show);
        },
        [this](const QString& message) { banner_->show_message(message); });
}

void RunEditor::import_files(const QStringList& files) {
    origin_->set_text("importing…");
    app::import_files(
        this, files,
        [this, name = files.front().section('/', -1), load_id = ++last_load_id_](const Imported& imported) {
            if (load_id != last_load_id_) return;
            begin(imported.config, "imported from " + name);
            panel_->show_import(imported);
            emit opened();
        },
        [this](const QString& message) {
            show_buttons();
            banner_->show_message("Nothing was imported. " + message);
        });
}

void RunEditor::begin(Json document, const QString& origin, const QString& fork_parent) {
    ++last_load_id_;
    file_.clear();
    const bool replaces_edits = is_edited() && document != draft_->document();
    opened_document_ = document;
    // Undo can still restore the unsaved changes, so closing must still ask.
    if (!has_unsaved_changes()) clean_document_ = document;
    dry_run_->clear();
    pane_->clear_filter();
    panel_->clear_import();
    draft_->replace(std::move(document), origin, fork_parent);
    if (!replaces_edits) return;
    unsaved_banner_->set_action_visible(false);
    unsaved_banner_->show_message("This replaced a form with unsaved changes. Undo (Ctrl+Z) brings it back.",
                                  Banner::Level::Warning);
}

void RunEditor::save(const QString& file) {
    app::in_background(
        this,
        [document = draft_->document(), file] {
            app::save_config(document, file.toStdString());
            return document;
        },
        [this, file](const Json& written) {
            file_ = file;
            clean_document_ = written;
            show_buttons();
            banner_->show_message({});
            emit saved();
        },
        [this](const QString& message) { banner_->show_message(message + ". Choose another location."); });
}

void RunEditor::ask_to_open() {
    const QString file = QFileDialog::getOpenFileName(this, "Open a configuration", file_,
                                                      "Configurations (*.json *.yaml *.yml);;All files (*)");
    if (!file.isEmpty()) open(file);
}

void RunEditor::ask_to_save() {
    if (!has_valid_json("Nothing was saved. ")) return;
    const QString suggested =
        file_.isEmpty() ? app::qt(draft_->resolved().document.at("name")) + ".json" : file_;
    QFileDialog dialog(this, "Save the configuration", suggested, "JSON (*.json)");
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix("json");
    if (dialog.exec() == QDialog::Accepted) save(dialog.selectedFiles().front());
}

void RunEditor::ask_to_import() {
    const QStringList files =
        QFileDialog::getOpenFileNames(this, "Import one job's TRL, trlX or Accelerate files", {},
                                      "Jobs (*.json *.yaml *.yml *.py);;All files (*)");
    if (!files.isEmpty()) import_files(files);
}

bool RunEditor::has_valid_json(const QString& error_prefix) {
    if (pane_->json().error().isEmpty()) return true;
    banner_->show_message(error_prefix + "Fix the JSON, or revert it.");
    pane_->show_json(true);
    return false;
}

bool RunEditor::can_launch(const QString& error_prefix) {
    if (busy_ != nullptr || !has_valid_json(error_prefix)) return false;
    for (const Problem& problem : preflight_->immediate_problems()) {
        if (problem.level != Problem::Level::Error) continue;
        banner_->show_message(error_prefix + app::qt(describe(problem)));
        pane_->reveal(problem.key);
        return false;
    }
    banner_->show_message({});
    return true;
}

void RunEditor::run_full_check() {
    panel_->show_page(PreflightPanel::Page::Plan);
    preflight_->run_full_check();
}

void RunEditor::dry_run() {
    if (!dry_run_button_->isEnabled() || !can_launch("The dry run was not started. ")) return;
    panel_->show_page(PreflightPanel::Page::Plan);
    dry_run_->start();
}

void RunEditor::queue() {
    const QString error_prefix = "Nothing was queued. ";
    if (draft_->is_fork())
        return banner_->show_message(error_prefix + "A fork cannot be queued. Press Start.",
                                     Banner::Level::Warning);
    if (!can_launch(error_prefix)) return;
    busy_ = queue_;
    show_buttons();
    app::call_with_document(
        draft_->host(), this, {"queue", "add"}, draft_->first_run(), app::sweep_options(draft_->sweep()),
        [this, error_prefix, document = draft_->document()](const app::BackendReply& reply) {
            busy_ = nullptr;
            show_buttons();
            emit queued();
            if (reply.status != 0) {
                banner_->show_message(error_prefix + reply.errors);
                return preflight_->run_full_check();
            }
            clean_document_ = document;
            const qsizetype count = reply.output.count('\n') + 1;
            banner_->show_message(QString("Queued %1. The queue keeps running when you close this window.")
                                      .arg(count == 1 ? reply.output : app::counted(count, "run")),
                                  Banner::Level::Done);
            if (count > 1) emit sweep_queued();
        });
}

void RunEditor::start() {
    const QString error_prefix = "The run was not started. ";
    if (!can_launch(error_prefix)) return;
    if (!draft_->sweep().empty()) {
        banner_->show_message(
            error_prefix + "A setting has a list of values. " +
                (draft_->is_fork() ? "A fork needs a single value." : "Queue the runs, or end the sweep."),
            Banner::Level::Warning);
        return pane_->reveal(draft_->sweep().begin().key());
    }
    if (start_->isHidden() && preflight_->is_current()) {
        return banner_->show_message(
            error_prefix + "It starts from a run that has not finished. Press Queue.",
            Banner::Level::Warning);
    }
    busy_ = start_;
    dry_run_->clear();  // a dry run would keep the devices busy
    const auto done = [this, error_prefix, document = draft_->document()](const app::BackendReply& reply) {
        busy_ = nullptr;
        show_buttons();
        if (reply.status == 0) {
            clean_document_ = document;
            return emit started(reply.output.section('\n', -1));
        }
        banner_->show_message(error_prefix + reply.errors);
        preflight_->run_full_check();
    };
    show_buttons();
    if (draft_->is_fork()) {
        new app::BackendCall(fork_->plan().parent.host, this,
                             fork_->plan().command(draft_->resolved().document), done);
    } else {
        app::call_with_document(draft_->host(), this, {"train"}, draft_->document(), {"--detach"}, done);
    }
}

}  // namespace reins::ui
