// `reins remote`: the end of an SSH link that is on the host.
#pragma once

namespace reins {

// Takes one command and its files from standard input, runs it, and gives its exit status.
int serve_far_end();

}  // namespace reins
