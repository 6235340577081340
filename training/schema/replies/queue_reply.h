// The reply of `reins queue list --json`, which is a list of entries.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "schema/replies/reply.h"

namespace reins {

enum class EntryState { Waiting, Started, Failed };

constexpr auto enum_names(EntryState /*state*/) {
    return std::array{"waiting", "started", "failed"};
}

struct ListedEntry {
    std::string name;
    EntryState state = EntryState::Waiting;  // also Failed if its run has failed
    std::optional<std::string> waits_for;
    std::optional<std::string> run;  // the folder, once it has started
    std::optional<std::string> error;
    std::optional<std::string> run_state;  // empty if the run was moved or deleted
    std::optional<int> worker_pid;  // empty unless it waits on this machine; 0 if the worker is missing
    std::string sweep;
};
REINS_REPLY(ListedEntry);

}  // namespace reins
