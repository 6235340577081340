// Who holds a run's lock, and how to ask something of it through the folder alone, as from another machine.
#pragma once

#include "schema/run/run_folder.h"

namespace reins {

// Until the supervisor takes over, the run reads as starting, whatever its stored status.
void mark_as_reopening(const Descriptor& lock);
bool is_reopening(const RunFolder& run);
// Ends that, and notes in the lock file where the supervisor runs.
void mark_as_supervised(const Descriptor& lock);
// If not, its socket and process number are of no use here.
bool is_supervised_here(const RunFolder& run);

// An empty file that asks for a command. The supervisor removes it once its status shows the effect.
fs::path command_file(const RunFolder& run, const std::string& command);
// Those that the supervisor's own user has asked for.
std::vector<std::string> commands_on_file(const RunFolder& run);
// The file of `set` is not empty: it holds the settings, on one line.
Json filed_settings(const RunFolder& run);
void remove_command_files(const RunFolder& run);

// Makes NFS look again at what another machine has added to the folder.
void refresh_folder(const fs::path& folder);

}  // namespace reins
