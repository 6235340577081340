#include "ui/run/run_actions.h"

#include <QApplication>
#include <algorithm>

#include "app/checkpoints/checkpoint_list.h"
#include "app/run/attached_run.h"
#include "ui/theme/icon.h"
#include "ui/window/trust_dialog.h"

namespace reins::ui {
namespace {

QAction* make_run_action(const char* name, const char* title, const char* keys, QObject* parent) {
    auto* action = new QAction(title, parent);
    action->setObjectName(name);
    action->setShortcut(QKeySequence(keys));
    return action;
}

}  // namespace

RunActions::RunActions(QObject* parent)
    : QObject(parent),
      pause_(new QAction(this)),
      adjust_(new QAction(make_icon(Icon::Curve), "Adjust…", this)),
      checkpoint_(new QAction(make_icon(Icon::Flag), "Checkpoint", this)),
      stop_(new QAction(make_icon(Icon::Square), "Stop", this)),
      longer_(new QAction("Train l&onger…", this)),
      export_(new QAction("E&xport the model…", this)),
      explain_(make_run_action("explain a step", "&Explain a step…", "Ctrl+D", this)),
      follow_(make_run_action("follow", "&Follow an eval prompt…", "Ctrl+H", this)),
      chat_(make_run_action("chat", "&Chat with a checkpoint…", "Ctrl+T", this)),
      rescore_(make_run_action("rescore", "&Rescore with other rewards…", "Ctrl+Shift+R", this)),
      blind_(make_run_action("blind comparison", "&Blind A/B comparison…", "Ctrl+B", this)) {
    pause_->setObjectName("pause");
    pause_->setShortcut(QKeySequence("Ctrl+P"));
    adjust_->setObjectName("adjust");
    adjust_->setShortcut(QKeySequence("Ctrl+E"));
    adjust_->setToolTip("Change the learning rate, the KL coefficient or the reward weights (Ctrl+E)");
    checkpoint_->setObjectName("checkpoint");
    checkpoint_->setShortcut(QKeySequence("Ctrl+K"));
    checkpoint_->setToolTip("Save at the end of this step (Ctrl+K)");
    stop_->setObjectName("stop");
    stop_->setShortcut(QKeySequence("Ctrl+."));
    longer_->setObjectName("train longer");
    longer_->setShortcut(QKeySequence("Ctrl+Shift+T"));
    export_->setObjectName("export model");
    export_->setShortcut(QKeySequence("Ctrl+Shift+X"));

    connect(pause_, &QAction::triggered, this, [this] {
        if (!shows_resume()) return run_->pause();
        if (run_->is_live()) return run_->resume();
        with_trust(qobject_cast<QWidget*>(this->parent()), *run_, [run = &*run_] { run->resume(); });
    });
    connect(adjust_, &QAction::triggered, this, &RunActions::adjust_requested);
    connect(checkpoint_, &QAction::triggered, this, [this] { run_->checkpoint(); });
    connect(stop_, &QAction::triggered, this, [this] { run_->stop(); });
    connect(longer_, &QAction::triggered, this, &RunActions::longer_requested);
    connect(export_, &QAction::triggered, this, &RunActions::export_requested);
    just_attached_.setSingleShot(true);
    connect(&just_attached_, &QTimer::timeout, this, &RunActions::show_status);
    show_status();
}

void RunActions::attach(app::AttachedRun* run) {
    if (run_ != nullptr) run_->disconnect(this);
    run_ = run;
    has_seen_status_ = false;
    if (run != nullptr) {
        connect(run, &app::AttachedRun::status_changed, this, &RunActions::show_status);
        connect(run, &app::AttachedRun::records_added, this, &RunActions::enable_inspection);
        connect(&run->sample_service(), &app::SampleService::summary_changed, this,
                &RunActions::enable_inspection);
    }
    show_status();
}

bool RunActions::shows_resume() const {
    if (run_ == nullptr || !run_->status()) return false;
    const Status& status = *run_->status();
    return has_ended(status.state) || status.state == RunState::Paused;
}

void RunActions::enable_inspection() {
    if (run_ == nullptr || !run_->status() || !run_->link().is_up()) {
        for (QAction* action : {explain_, follow_, chat_, rescore_, blind_}) action->setEnabled(false);
        return;
    }
    const index::SampleFacts& samples = run_->sample_service().summary();
    explain_->setEnabled(run_->has_own_steps());
    follow_->setEnabled(samples.indexing || samples.eval_samples > 0);
    chat_->setEnabled(app::can_chat(*run_));
    rescore_->setEnabled(algorithm_spec(run_->algorithm()).is_online());
    blind_->setEnabled(samples.indexing || samples.has_generations || samples.has_pairs);
}

void RunActions::show_status() {
    const bool known = run_ != nullptr && run_->status() && run_->link().is_up();
    const Status status = known ? *run_->status() : Status{.state = RunState::Finished};
    // Timed from the first status, since a click stays queued while the view is being built.
    if (known && !std::exchange(has_seen_status_, true))
        just_attached_.start(2 * QApplication::doubleClickInterval());
    const bool is_managed = status.watched.empty();
    const bool controllable = is_managed && !has_ended(status.state) && status.pending != "stop";
    const bool restartable =
        is_managed && (status.state == RunState::Stopped || status.state == RunState::Failed);
    if (const QString text = shows_resume() ? "Resume" : "Pause"; text != pause_->text()) {
        pause_->setText(text);
        pause_->setIcon(make_icon(shows_resume() ? Icon::Play : Icon::Pause));
    }
    pause_->setToolTip(restartable      ? "Resume from the last checkpoint (Ctrl+P)"
                       : shows_resume() ? "Resume training (Ctrl+P)"
                                        : "Pause at the end of this step (Ctrl+P)");
    pause_->setEnabled(restartable
                           ? !run_->is_restarting()
                           : controllable && status.state != RunState::Starting && status.pending != "pause");
    adjust_->setEnabled(known && run_->accepts_changes());
    checkpoint_->setEnabled(controllable && status.state != RunState::Starting &&
                            status.pending != "checkpoint");
    export_->setEnabled(known && app::has_checkpoint(*run_));
    longer_->setEnabled(export_->isEnabled() && has_ended(status.state) && !run_->is_restarting());
    enable_inspection();
    const bool hangs = std::ranges::any_of(status.ranks, [](const RankStatus& rank) {
        return rank.state == RankState::Stalled || rank.state == RankState::Silent;
    });
    stop_->setToolTip(
        !hangs ? "Save at the end of this step, and stop. It can be resumed. (Ctrl+.)"
        : status.pending == "stop"
            ? "Stop now, without saving (Ctrl+.)"
            : "Stop, and save if the rank recovers. A second press stops without saving. (Ctrl+.)");
    stop_->setEnabled((controllable || (hangs && is_managed && !has_ended(status.state))) &&
                      !just_attached_.isActive());
}

}  // namespace reins::ui
