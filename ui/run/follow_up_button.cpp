#include "ui/run/follow_up_button.h"

#include <QMenu>

#include "app/backend/document_fields.h"
#include "app/widgets/formatting.h"
#include "schema/config/migration.h"
#include "schema/hosts/host_paths.h"
#include "ui/theme/icon.h"
#include "ui/widgets/basics.h"
#include "ui/window/trust_dialog.h"

namespace reins::ui {

FollowUpButton::FollowUpButton(const app::AttachedRun& run)
    : QPushButton(make_icon(Icon::Plus), "Build on it"), run_(run), menu_(new QMenu(this)) {
    setObjectName("build on it");
    setToolTip("Open the form for a new run that uses this run's model, data and rewards");
    setFocusPolicy(Qt::TabFocus);
    setAutoDefault(true);
    connect(this, &QPushButton::clicked, this, &FollowUpButton::request_follow_ups);
}

void FollowUpButton::request_follow_ups() {
    const auto failed = [this](const QString& message) {
        menu_->clear();
        menu_->addAction(app::one_line("This run's model cannot be read. " + message).replace('&', "&&"))
            ->setEnabled(false);
        popup_below(menu_, this);
    };
    const auto plan = [this, failed](const FinishedRun& run) {
        app::in_background(
            this,
            [run, text = run_.config_text(), folder = run_.folder(), is_local = run_.host().is_local()] {
                const Json config =
                    migrated_config(app::parse_document(text), RunFolder(folder.toStdString()));
                return app::follow_ups(run, is_local ? config : with_host_paths(config));
            },
            [this](const std::vector<app::FollowUp>& follow_ups) { show_menu(follow_ups); }, failed);
    };
    app::request_finished_run(run_.host(), this, run_.folder(), plan, failed);
}

void FollowUpButton::show_menu(const std::vector<app::FollowUp>& follow_ups) {
    menu_->clear();
    for (const app::FollowUp& each : follow_ups) {
        // Ask here: `reins` gets a copy of the rewards, so it cannot tell whose code it would run.
        menu_->addAction(each.title, this, [this, each] {
            with_trust(this, run_.host(), run_.folder(), each.document,
                       [this, each] { emit selected(each); });
        });
    }
    popup_below(menu_, this);
}

}  // namespace reins::ui
