// `reins follow`: tells of any number of runs on standard output. docs/remote.md describes the messages.
#pragma once

#include <string>

namespace reins {

// With a run, until that has ended. With none, takes requests until the end of standard input.
int follow_runs(const std::string& run);

}  // namespace reins
