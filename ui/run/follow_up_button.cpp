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
    connect(this, &QPushButton::clicked, this, &FollowUpButton::show_menu);
}

void FollowUpButton::show_menu() {
    app::request_finished_run(
        run_.host(), this, run_.folder(),
        [this](const FinishedRun& run) {
            menu_->clear();
            Json config = app::parse_document(run_.config_text());
            if (config.is_object()) config = migrated_config(config, RunFolder(run_.folder().toStdString()));
            if (!run_.host().is_local()) config = with_host_paths(config);
            for (const app::FollowUp& each : app::follow_ups(run, config)) {
                // Ask here: `reins` gets a copy of the rewards, so it cannot tell whose code it would run.
                menu_->addAction(each.title, this, [this, each] {
                    with_trust(this, run_.host(), run_.folder(), each.document,
                               [this, each] { emit selected(each); });
                });
            }
            popup_below(menu_, this);
        },
        [this](const QString& message) {
            menu_->clear();
            menu_->addAction(app::one_line("This run's model cannot be read. " + message))->setEnabled(false);
            popup_below(menu_, this);
        });
}

}  // namespace reins::ui
