// `reins remote`: the server end of an SSH link, on the host.
#pragma once

namespace reins {

// Reads one command and its files from standard input, runs it, and returns its exit status.
int run_remote_server();

}  // namespace reins
