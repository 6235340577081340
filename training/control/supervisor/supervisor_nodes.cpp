// The supervisor's dealings with other machines: a launcher's relays, and commands that come as files.
#include <fmt/format.h>

#include <cstring>

#include "control/nodes/node_group.h"
#include "control/supervisor/supervisor.h"
#include "schema/run/lock_holder.h"

namespace reins {

// The supervisor has its own models by now, so a cache that the machines share is filled once.
void Supervisor::start_with_crew(const Launch& launch) {
    crew_->prepare(prepared_.plan);
    do {
        attend(100);
        status_.download = crew_->download();
    } while (!crew_->is_ready());
    status_.ranks = crew_->start(launch, ranks_);
}

Verdict Supervisor::attend_crew(Verdict on_ranks) {
    // Once there are ranks, they listen to the relays, and tell of one that is lost.
    const bool has_ranks = !status_.ranks.empty();
    if (!has_ranks) crew_->listen();
    for (const Crew::Signal& signal : crew_->take_signals()) {
        gives_up_ = gives_up_ || signal.insists;
        // A launcher signals all at once, which is one request.
        if (!wants_stop_)
            request_stop(
                fmt::format("SIG{} to the `reins` of rank {}", sigabbrev_np(signal.number), signal.rank),
                signal.number);
    }
    if (!has_ranks) return crew_->judge(config_.health);
    if (auto& diagnosis = on_ranks.diagnosis; diagnosis && diagnosis->rank) {
        diagnosis->text += fmt::format("{} Rank {} is on {}.", diagnosis->text.ends_with('.') ? "" : ".",
                                       *diagnosis->rank, status_.ranks.at(*diagnosis->rank).host);
    }
    return on_ranks;
}

void Supervisor::take_filed_commands() {
    if (steady_seconds() - looked_for_commands_ < 0.25) return;
    looked_for_commands_ = steady_seconds();
    for (const std::string& command : commands_on_file(folder_)) {
        if (command != "set") {
            on_command(command);
        } else if (const std::string refusal = on_set(filed_settings(folder_)); !refusal.empty()) {
            record_event("warning", "A change of settings was refused. " + refusal);
        }
        std::error_code ignored;
        fs::remove(command_file(folder_, command), ignored);
    }
}

}  // namespace reins
