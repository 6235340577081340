// The supervisor's work with other nodes: a launcher's relays, and commands that arrive as files.
#include <fmt/format.h>

#include <cstring>

#include "control/nodes/node_group.h"
#include "control/supervisor/supervisor.h"
#include "schema/run/lock_holder.h"

namespace reins {

// The supervisor has fetched its own models by now, so a cache that the nodes share is filled only once.
void Supervisor::start_on_nodes(const Launch& launch) {
    nodes_->prepare(prepared_.plan);
    do {
        poll_once(100);
        status_.download = nodes_->download();
    } while (!nodes_->is_ready());
    status_.ranks = nodes_->start(launch, ranks_);
}

HealthVerdict Supervisor::poll_nodes(HealthVerdict on_ranks) {
    // Once the ranks exist, their handles poll the relays and report a lost one.
    const bool has_ranks = !status_.ranks.empty();
    if (!has_ranks) nodes_->poll_messages();
    for (const NodeGroup::Signal& signal : nodes_->take_signals()) {
        abandons_ = abandons_ || signal.is_forced;
        // A launcher signals all ranks at once, which counts as one request.
        if (!stop_requested_)
            request_stop(
                fmt::format("SIG{} to the `reins` of rank {}", sigabbrev_np(signal.number), signal.rank),
                signal.number);
    }
    if (!has_ranks) return nodes_->check_health(config_.health);
    if (auto& diagnosis = on_ranks.diagnosis; diagnosis && diagnosis->rank) {
        diagnosis->text += fmt::format("{} Rank {} is on {}.", diagnosis->text.ends_with('.') ? "" : ".",
                                       *diagnosis->rank, status_.ranks.at(*diagnosis->rank).host);
    }
    return on_ranks;
}

void Supervisor::poll_command_files() {
    if (steady_seconds() - last_command_poll_ < 0.25) return;
    last_command_poll_ = steady_seconds();
    for (const std::string& command : requested_commands(folder_)) {
        if (command != "set") {
            on_command(command);
        } else if (const std::string refusal = on_set(requested_settings(folder_)); !refusal.empty()) {
            record_event("warning", "A change of settings was refused. " + refusal);
        }
        std::error_code ignored;
        fs::remove(command_file(folder_, command), ignored);
    }
}

}  // namespace reins
