// `reins follow`: streams updates on any number of runs to standard output. See docs/reference/protocols.md
// for the messages.
#pragma once

#include <string>

namespace reins {

// Follows `run` until it ends. If `run` is empty, serves requests until standard input closes.
int follow_runs(const std::string& run);

}  // namespace reins
