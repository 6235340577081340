// A thread's call stack: captured in a signal handler, and symbolized later by any process.
#pragma once

#include <array>
#include <csignal>
#include <string>

namespace reins {

struct StackFrames {
    std::array<void*, 256> addresses{};
    int count = 0;
    int unwound = 0;  // frames from here on are guesses from scanning the stack
};

// Installs a handler that may call capture_frames(). Call it from the main thread.
void install_stack_handler(int signal, void (*handler)(int, siginfo_t*, void* context));

// Call it directly from the handler, with the handler's `context`. It neither allocates nor locks.
void capture_frames(StackFrames& frames, const void* context);

// One call per line, innermost first. From `offset` on, `map_file` holds /proc/PID/maps of the process that
// captured the frames.
std::string symbolize_frames(const StackFrames& frames, const std::string& map_file, long offset = 0);

}  // namespace reins
