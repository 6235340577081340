// Other machines: those that the user has added, and how a command behaves on one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files/files.h"

namespace reins {

// The exit statuses of `reins --host` that are not the command's own.
inline constexpr int kHostUnreachable = 3;
inline constexpr int kHostUnusable = 4;

struct SavedHost {
    std::string name;
    std::string program;  // the path of `reins` there; empty to look for it

    bool operator==(const SavedHost&) const = default;
};

// From hosts.json in $XDG_CONFIG_HOME/reins. All three throw.
std::vector<SavedHost> saved_hosts();
// In place of one of the same name.
void save_host(const SavedHost& host);
void forget_host(const std::string& name);

// Throws InputError unless ssh can only take the name for a destination, and the path is one line.
void require_plain_host(const SavedHost& host);

// $REINS_SSH_CONFIG, which then takes the place of ~/.ssh/config. Else empty.
fs::path chosen_ssh_config();
// The Host names in the user's SSH configuration and the files that it includes, without patterns.
std::vector<std::string> ssh_host_names();

// Whether the command changes a run or the queue, and so goes on when its caller has gone.
bool is_seen_through(std::string_view command, std::string_view next_argument);

}  // namespace reins
