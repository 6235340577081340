// How the supervisor keeps a run going: restarts, and folders that are moved or deleted while it runs.
#include <fmt/format.h>

#include "control/nodes/node_group.h"
#include "control/records/full_disk.h"
#include "control/runs/rollback.h"
#include "control/supervisor/supervisor.h"

namespace reins {

void Supervisor::train_with_restarts() {
    for (int restarts = 0;; prepare_restart(++restarts)) {
        try {
            start_ranks();
            return train();
        } catch (const RanksFailed&) {
            const Diagnosis& cause = status_.diagnosis.value();
            const bool would_recur = cause.is_input_error || is_disk_full_error(cause.text);
            if (would_recur || stop_requested_ || restarts == config_.health.restarts) throw;
            if (nodes_ == nullptr || nodes_->is_complete()) continue;
            record_event("warning",
                         "The run cannot restart by itself, since a rank's `reins` process has exited. "
                         "Launch `reins resume`.");
            throw;
        }
    }
}

void Supervisor::prepare_restart(int number) {
    const Diagnosis cause = status_.diagnosis.value();
    ranks_.clear();
    checkpoint_requested_ = checkpoint_requested_ || (save_ && save_->was_requested);
    save_.reset();
    std::vector<std::string> notes;
    std::vector<Problem> warnings;
    try {
        // New ranks read the files again, and no user is present to accept a change.
        if (const std::optional<std::string> file = changed_input(folder_))
            throw InputError("", *file + " has changed since the run last started.", "Use `reins resume`.");
        const ResumePoint point = find_resume_point(folder_);
        server_.drop_subscribers();
        roll_back(folder_, point, notes, warnings);
        continue_from(point.step());
    } catch (const InputError& error) {
        record_event("warning", fmt::format("The run cannot restart by itself. {}", error.what()));
        throw RanksFailed();
    }
    status_.ranks.clear();
    status_.diagnosis.reset();
    status_.seconds_left.reset();
    const std::string from = status_.checkpoint_step ? fmt::format("the checkpoint of step {}", status_.step)
                                                     : "the beginning, as there is no checkpoint";
    record_event(
        "warning",
        fmt::format("Restart {} of {}, from {}. {}", number, config_.health.restarts, from, cause.text),
        {{"restart", number}, {"cause", cause.text}, {"rank", cause.rank ? Json(*cause.rank) : Json()}});
    for (const std::string& note : notes) record_event("info", note);
    for (const Problem& warning : warnings) record_event("warning", describe(warning));
    set_state(RunState::Starting, "Starting the ranks again.");
}

void Supervisor::report_moved_folder() {
    const fs::path now = folder_.root();
    // A folder that was deleted, or renamed on another node, has no valid path here.
    if (std::error_code ignored;
        now == recorded_path_ || !fs::equivalent(now, folder_.access_path(), ignored))
        return;
    recorded_path_ = now;
    remember_run(folder_);
    record_event("info", fmt::format("The run's folder was moved to {}.", now.string()));
}

// A logout or a temp-file cleaner can remove the socket.
void Supervisor::keep_reachable() {
    if (std::error_code ignored; fs::exists(status_.socket, ignored)) return;
    try {
        runtime_.renew();
        server_.listen_at(runtime_.socket());
    } catch (const std::system_error& error) {
        return warn_once(
            fmt::format("The run's socket is gone, so only signals reach it. {}.", error.code().message()));
    }
    status_.socket = runtime_.socket();
    record_event("info", fmt::format("The run's socket was removed. It now listens at {}.", status_.socket));
    publish();
}

}  // namespace reins
