// How the supervisor saves a run: one checkpoint at a time, committed once every rank has written its shard.
#include <fmt/format.h>

#include "assets/checkpoints/checkpoint.h"
#include "assets/checkpoints/retention.h"
#include "control/runs/checkpoint_deletion.h"
#include "control/supervisor/supervisor.h"

namespace reins {

void Supervisor::begin_save(bool may_write_in_background) {
    if (save_ && save_->step != status_.step) await_save();
    if (status_.checkpoint_step == status_.step) {
        prune_checkpoints();
    } else if (!save_) {
        // A background save gains nothing if no step follows.
        const bool keeps_training = status_.step < config_.steps && !stop_requested_ && !pause_requested_;
        begin_checkpoint(folder_);
        ranks_.broadcast({.action = RankCommand::Action::Save,
                          .step = status_.step,
                          .in_background = may_write_in_background && keeps_training &&
                                           prepared_.plan.saves_in_background});
        save_ = PendingSave{status_.step, log_.sync(), prepared_.plan};
        await_reports();
    }
    if (std::exchange(checkpoint_requested_, false) && save_) save_->was_requested = true;
    publish();
}

void Supervisor::save_checkpoint() {
    begin_save(false);
    await_save();
}

void Supervisor::await_save() {
    while (save_) poll_once(100);
}

void Supervisor::commit_if_complete() {
    const auto shards = save_ ? ranks_.saved_shards() : std::nullopt;
    if (!shards) return;
    const int step = save_->step;
    const fs::path saved = commit_checkpoint(folder_, step, *shards, save_->record_bytes, save_->plan);
    status_.checkpoint_step = step;
    save_.reset();
    record(make_event(step, "checkpoint", fmt::format("Saved the checkpoint of step {}.", step),
                      {{"path", folder_.relative_path(saved).string()}}));
    known_checkpoints_.push_back(step);
    prune_checkpoints();
    publish();
}

void Supervisor::prune_checkpoints() {
    std::erase_if(known_checkpoints_, [this](int step) {
        std::error_code unknown;
        const bool was_deleted = !fs::exists(checkpoint_folder(folder_, step), unknown) && !unknown;
        if (was_deleted) record(deletion_event(status_.step, step));
        return was_deleted;
    });
    if (!config_.checkpoint_keep) return;
    // An extra checkpoint is no reason to end a run.
    try {
        for (const int step : prunable_steps(folder_, *config_.checkpoint_keep)) {
            if (!queued_users_of(folder_, step).empty() || !prune_checkpoint(folder_, step)) continue;
            std::erase(known_checkpoints_, step);
            record_event("info", fmt::format("Pruned the checkpoint of step {} (checkpoint.keep).", step),
                         {{"pruned", step}});
        }
    } catch (const std::runtime_error& error) {
        warn_once(fmt::format("Old checkpoints cannot be pruned. {}", error.what()));
    }
}

}  // namespace reins
