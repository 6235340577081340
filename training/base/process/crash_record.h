// A crashing process writes its signal and stack to a file, for its parent to read.
#pragma once

#include <optional>
#include <string>

#include "base/files/files.h"

namespace reins {

struct Crash {
    int signal = 0;
    std::string stack;  // of the crashed thread: one call per line, innermost first
};

// Installs handlers that write a crash to this empty file and then re-raise the signal. Call it from the main
// thread.
void record_crash_in(int descriptor);

// Empty until the process is about to exit. It does not wait for a core dump, which can take minutes.
std::optional<Crash> read_crash(const Descriptor& file, bool has_exited);

}  // namespace reins
