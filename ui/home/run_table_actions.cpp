#include "ui/home/run_table_actions.h"

#include <QAction>
#include <QDialog>
#include <QMenu>
#include <algorithm>
#include <utility>

#include "app/compare/group_comparison.h"
#include "app/home/run_table_model.h"
#include "app/widgets/formatting.h"
#include "app/window/run_list.h"
#include "ui/home/run_table_view.h"
#include "ui/hosts/download_dialog.h"
#include "ui/report/report_dialog.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/confirmation.h"
#include "ui/window/run_list_actions.h"

namespace reins::ui {
namespace {

void ask_to_unqueue(QWidget* parent, app::RunQueue& queue, const std::vector<app::QueuedRun>& entries) {
    if (entries.empty()) return;
    const Confirmation parts = make_confirmation(parent, "Remove from the queue", "Remove");
    const QString subject = entries.size() == 1 ? "“" + app::one_line(entries.front().name) + "”"
                                                : app::counted(std::ssize(entries), "run");
    parts.body->addWidget(make_paragraph("Remove " + subject + " from the queue?", "heading"));
    parts.body->addWidget(make_paragraph("This cannot be undone. A run that waits for a removed one fails."));
    QObject::connect(parts.confirm, &QPushButton::clicked, parts.dialog, &QDialog::accept);
    QObject::connect(parts.dialog, &QDialog::accepted, &queue, [&queue, entries] {
        for (const app::QueuedRun& entry : entries) queue.remove(entry.name, entry.host);
    });
    parts.cancel->setDefault(true);
    parts.dialog->open();
    parts.cancel->setFocus();
}

}  // namespace

RunTableActions::RunTableActions(app::RunList& runs, app::RunQueue& queue, const app::RunTableModel& model,
                                 RunTableView& view)
    : QObject(&view),
      runs_(runs),
      model_(model),
      view_(view),
      list_actions_(new RunListActions(runs, &view)) {
    // The run may have left the list since the action was enabled.
    const auto on_run = [this](const std::function<void(const app::ListedRun&)>& act) {
        return [this, act] {
            if (const app::ListedRun* run = single_run()) act(app::ListedRun(*run));
        };
    };
    open_ = add("open run", "&Open", "", [this] { open_current(); });
    overlay = add("overlay runs", "O&verlay", "Ctrl+Shift+V", [this] { open_together(chosen_runs()); });
    overlay_sweep_ =
        add("overlay table sweep", "Overlay its &sweep", "",
            on_run([this](const app::ListedRun& run) { open_together(runs_.runs_of_sweep(run.sweep)); }));
    report = add("report runs", "&Report…", "", [this] { ask_for_report(view_.window(), chosen_runs()); });
    tag = add("tag runs", "Ta&gs…", "Ctrl+G", [this] { list_actions_->ask_for_tags(chosen_runs()); });
    label_ = add("label table run", "&Name and notes…", "F2",
                 on_run([this](const app::ListedRun& run) { list_actions_->ask_for_label(run); }));
    download =
        add("download table run", "&Download…", "",
            on_run([this](const app::ListedRun& run) { download_run(view_.window(), run.address()); }));
    forget_ = add("forget table run", "Remove from the &list", "",
                  on_run([this](const app::ListedRun& run) { list_actions_->forget(run); }));
    trash_ = add("trash table run", "Move to the &trash…", "Del",
                 on_run([this](const app::ListedRun& run) { list_actions_->ask_to_trash(run); }));
    unqueue = add("unqueue runs", "Remove from the &queue…", "", [this, &queue] {
        std::vector<app::QueuedRun> entries;
        for (const app::RunRow* row : view_.selected_rows()) {
            for (const app::QueuedRun& entry : row->queued) {
                if (std::ranges::count(entries, entry) == 0) entries.push_back(entry);
            }
        }
        ask_to_unqueue(&view_, queue, entries);
    });

    view.setContextMenuPolicy(Qt::CustomContextMenu);
    connect(&view, &QWidget::customContextMenuRequested, this, [this](const QPoint& position) {
        auto* menu = new QMenu(&view_);
        menu->setAttribute(Qt::WA_DeleteOnClose);
        for (QAction* action : view_.actions()) {
            if (action->isEnabled()) menu->addAction(action);
        }
        menu->popup(view_.viewport()->mapToGlobal(position));
    });
    connect(&view, &RunTableView::open_requested, this, &RunTableActions::open_current);
    connect(view.selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &RunTableActions::enable_actions);
    connect(&model, &app::RunTableModel::rebuilt, this, &RunTableActions::enable_actions);
    connect(list_actions_, &RunListActions::refused, this, &RunTableActions::refused);
    enable_actions();
}

QAction* RunTableActions::add(const char* name, const char* title, const char* keys,
                              const std::function<void()>& callback) {
    QAction* action = view_.addAction(title, QKeySequence(keys), this, callback);
    action->setObjectName(name);
    return action;
}

std::vector<app::RunGroup> RunTableActions::chosen_groups() const {
    std::vector<const app::RunRow*> rows = view_.selected_rows();
    if (rows.empty()) {
        for (const app::RunRow& row : model_.table().rows) rows.push_back(&row);
    }
    std::vector<app::RunGroup> groups;
    const app::RunRow* group = nullptr;
    for (const app::RunRow* row : rows) {
        // A group's members are the rows right after it.
        const bool is_covered = row->is_member && group != nullptr && group->is_expanded &&
                                row - group <= std::ssize(group->group.runs);
        if (row->kind == app::RunRow::Kind::Group) group = row;
        if (!is_covered && !row->group.runs.empty()) groups.push_back(row->group);
    }
    return groups;
}

std::vector<app::RunAddress> RunTableActions::chosen_runs() const {
    std::vector<app::RunAddress> addresses;
    for (const app::RunGroup& group : chosen_groups()) {
        for (const app::RunToOverlay& run : group.runs) addresses.push_back({run.host, run.folder});
    }
    return addresses;
}

const app::ListedRun* RunTableActions::single_run() const {
    const std::vector<const app::RunRow*> rows = view_.selected_rows();
    const app::ListedRun* run = rows.size() == 1 ? runs_.known(rows.front()->address) : nullptr;
    // `reins` cannot open a folder whose manifest it cannot read, so no action would work on it.
    return run != nullptr && !run->status.name.empty() ? run : nullptr;
}

void RunTableActions::open_current() {
    // After a Ctrl+click, the current row may be one that is not selected.
    const std::vector<const app::RunRow*> selected = view_.selected_rows();
    const app::RunRow* row = selected.size() == 1 ? selected.front() : view_.current_row();
    if (row == nullptr) return;
    const app::ListedRun* run = runs_.known(row->address);
    if (run == nullptr || run->status.name.empty()) return;
    if (selected.size() > 1 && overlay->isEnabled()) return open_together(chosen_runs());
    emit open_requested(run->address(), {});
}

// Shows the selected run that has the focus, or else the starred one, or else the first.
void RunTableActions::open_together(const std::vector<app::RunAddress>& runs) {
    if (runs.empty()) return;
    app::RunAddress shown = runs.front();
    for (const app::RunRow& row : model_.table().rows) {
        if (!row.cells.front().text.isEmpty() && std::ranges::count(runs, row.address) > 0)
            shown = row.address;
    }
    const app::RunRow* current = view_.selectionModel()->hasSelection() ? view_.current_row() : nullptr;
    if (current != nullptr && std::ranges::count(runs, current->address) > 0) shown = current->address;
    emit open_requested(shown, runs);
}

void RunTableActions::enable_actions() {
    const std::vector<const app::RunRow*> rows = view_.selected_rows();
    const auto count = std::ssize(chosen_runs());
    const app::ListedRun* run = single_run();
    const bool is_few = std::cmp_less_equal(count, app::kMaxComparedRuns);
    const QString subject = !is_few
                                ? QString("at most %1 runs. Select or filter some").arg(app::kMaxComparedRuns)
                            : rows.empty() ? QString("the runs in the table")
                                           : QString("the selected runs");
    open_->setEnabled(run != nullptr);
    overlay->setEnabled(count > 1 && is_few);
    overlay->setText(overlay->isEnabled() ? QString("O&verlay %1 runs").arg(count) : QString("O&verlay"));
    overlay->setToolTip("Plot on one run's curves " + subject + " (Ctrl+Shift+V)");
    overlay_sweep_->setEnabled(run != nullptr && !run->sweep.isEmpty());
    report->setEnabled(count > 0 && is_few);
    report->setToolTip("Write a web page about " + subject);
    tag->setEnabled(count > 0 && !rows.empty());
    tag->setToolTip("Tag the selected runs (Ctrl+G)");
    label_->setEnabled(run != nullptr);
    download->setEnabled(run != nullptr && !run->host.is_local());
    download->setToolTip("Copy the selected run to this machine");
    forget_->setEnabled(run != nullptr && run->elsewhere);
    trash_->setEnabled(run != nullptr && has_ended(run->status.state));
    unqueue->setEnabled(
        std::ranges::any_of(rows, [](const app::RunRow* row) { return !row->queued.empty(); }));
}

}  // namespace reins::ui
