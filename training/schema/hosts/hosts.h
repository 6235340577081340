// Remote hosts: the user's saved hosts, and how commands behave on a host.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files/files.h"

namespace reins {

// Exit statuses of `reins --host` itself, as opposed to those of the remote command.
inline constexpr int kHostUnreachable = 3;
inline constexpr int kHostUnusable = 4;

struct SavedHost {
    std::string name;
    std::string program;  // the path of `reins` on the host; empty to search for it

    bool operator==(const SavedHost&) const = default;
};

// Hosts are stored in $XDG_CONFIG_HOME/reins/hosts.json. All three functions throw on failure.
std::vector<SavedHost> saved_hosts();
// Replaces a host of the same name.
void save_host(const SavedHost& host);
void forget_host(const std::string& name);

// Throws InputError if ssh could read the name as anything but a destination, or the path is not one line.
void require_plain_host(const SavedHost& host);

// $REINS_SSH_CONFIG, which replaces ~/.ssh/config. Empty if it is unset.
fs::path custom_ssh_config();
// The Host names in the user's SSH configuration and the files that it includes, without patterns.
std::vector<std::string> ssh_host_names();

// Whether the command changes a run or the queue, and so must finish even if its caller disconnects.
bool survives_disconnect(std::string_view command, std::string_view next_argument);

}  // namespace reins
