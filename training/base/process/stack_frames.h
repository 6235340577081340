// A thread's call stack: its addresses are taken in a signal handler, and named later, by any process.
#pragma once

#include <array>
#include <csignal>
#include <string>

namespace reins {

struct StackFrames {
    std::array<void*, 256> addresses{};
    int count = 0;
    int unwound = 0;  // the rest are guesses
};

// Installs a handler that may call take_frames(). Call it from the main thread.
void handle_with_stack(int signal, void (*handler)(int, siginfo_t*, void* context));

// The handler itself must call it, with its own `context`. It neither allocates nor locks.
void take_frames(StackFrames& frames, const void* context);

// A call a line, innermost first. From `offset` on, the file has the text of /proc/PID/maps of the process
// where the frames were taken.
std::string name_frames(const StackFrames& frames, const std::string& map_file, long offset = 0);

}  // namespace reins
