// Opens the form with a fork of the shown run, or with a copy of its settings.
#include <climits>

#include "app/backend/backend_call.h"
#include "app/backend/document_fields.h"
#include "app/editor/config_draft.h"
#include "app/editor/fork_plan.h"
#include "app/run/attached_run.h"
#include "app/window/listed_run.h"
#include "base/problem.h"
#include "schema/config/migration.h"
#include "schema/hosts/host_paths.h"
#include "ui/editor/run_editor.h"
#include "ui/run/run_view.h"
#include "ui/widgets/banner.h"
#include "ui/window/main_window.h"
#include "ui/window/trust_dialog.h"

namespace reins::ui {

void MainWindow::copy_run() {
    if (!run_) return;
    if (!run_->host().is_local()) return copy_run_without({});
    const QString folder = run_->folder();
    show_editor()->draft().set_host({});
    editor_->clone(folder);
}

void MainWindow::copy_run_without(const QList<qint64>& rows) {
    const app::RunAddress address{run_->host(), run_->folder()};
    const Json stored = app::parse_document(run_->config_text());
    if (!stored.is_object()) return banner_->show_message("The run's config.json is damaged.");
    with_trust(this, *run_, [this, address, stored, rows] {
        const Json config =
            app::with_excluded_rows(migrated_config(stored, RunFolder(address.folder.toStdString())), rows);
        show_editor()->draft().set_host(address.host);
        editor_->begin(address.host.is_local() ? config : with_host_paths(config),
                       "a clone of " + address.folder.section('/', -1));
    });
}

void MainWindow::fork_without(const QList<qint64>& rows, std::optional<int> before) {
    if (!run_) return;
    run_->fork_point(before.value_or(INT_MAX)) ? open_fork(before, rows, {}) : copy_run_without(rows);
}

void MainWindow::open_fork(std::optional<int> before, const QList<qint64>& without,
                           const QMap<QString, double>& weights) {
    app::request_fork_plan(
        view_, {run_->host(), run_->folder()}, run_->name(), before,
        [this, without, weights](app::ForkPlan plan) {
            plan.without = without;
            plan.weights = weights;
            show_editor()->fork(plan);
        },
        [this](const app::BackendReply& reply) {
            const bool was_refused = reply.status == kInvalidInputStatus;
            banner_->show_message(
                app::why_no_fork_plan(reply) +
                    (was_refused ? " The Configuration tab has a button that copies the settings." : ""),
                Banner::Level::Warning);
        });
}

}  // namespace reins::ui
