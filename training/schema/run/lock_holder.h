// Who holds a run's lock, and how to send it commands through the run folder, as from another machine.
#pragma once

#include "schema/run/run_folder.h"

namespace reins {

// Until the supervisor takes over, the run reads as starting, whatever its stored status.
void mark_as_reopening(const Descriptor& lock);
bool is_reopening(const RunFolder& run);
// Ends the reopening, and records the supervisor's host and PID namespace in the lock file.
void mark_as_supervised(const Descriptor& lock);
// If false, the supervisor's socket and PID are unusable from this process.
bool is_supervised_here(const RunFolder& run);

// An empty file that requests a command. The supervisor removes it once its status shows the effect.
fs::path command_file(const RunFolder& run, const std::string& command);
// The commands whose files exist and belong to the supervisor's user.
std::vector<std::string> requested_commands(const RunFolder& run);
// The settings in the `set` command's file, which holds one line of JSON.
Json requested_settings(const RunFolder& run);
void remove_command_files(const RunFolder& run);

// Makes NFS refresh its cache of the folder, to show files that another machine has added.
void refresh_folder(const fs::path& folder);

}  // namespace reins
