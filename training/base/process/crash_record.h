// A process that crashes leaves its signal and stack in a file, for its parent to read.
#pragma once

#include <optional>
#include <string>

#include "base/files/files.h"

namespace reins {

struct Crash {
    int signal = 0;
    std::string stack;  // of the thread that crashed: a call a line, innermost first
};

// From now on a crash is written to this empty file, and then ends the process with its own signal. Call it
// from the main thread.
void record_crash_in(int descriptor);

// Nothing until the process is about to end. That is before a core dump is written, which can take minutes.
std::optional<Crash> read_crash(const Descriptor& file, bool has_exited);

}  // namespace reins
