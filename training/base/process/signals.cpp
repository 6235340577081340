#include "base/process/signals.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>

namespace reins {
namespace {

std::atomic<int> signal_pipe = -1;
int signal_reader = -1;

// A handler, unlike a blocked mask, also covers threads that a library has started.
void write_to_signal_pipe(int signal) {
    const int saved = errno;
    const auto number = static_cast<char>(signal);
    [[maybe_unused]] const ssize_t written = ::write(signal_pipe, &number, 1);
    errno = saved;
}

}  // namespace

void hold_stop_signals() {
    if (signal_reader >= 0) return;
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
        throw std::system_error(errno, std::generic_category(), "Cannot watch for signals");
    }
    // Both ends stay open, since the handlers stay installed.
    signal_reader = ends[0];
    signal_pipe = ends[1];
    std::signal(SIGINT, write_to_signal_pipe);
    std::signal(SIGTERM, write_to_signal_pipe);
    if (std::signal(SIGHUP, write_to_signal_pipe) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // under nohup
    // A closed terminal or pipe must not end the run before it has saved.
    std::signal(SIGPIPE, SIG_IGN);
}

StopSignals::StopSignals() {
    hold_stop_signals();
    descriptor_ = signal_reader;
}

int StopSignals::take() const {
    char number = 0;
    return ::read(descriptor_, &number, 1) == 1 ? number : 0;
}

}  // namespace reins
