#include "supervisor/signals.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>

namespace reins {
namespace {

std::atomic<int> signal_pipe = -1;

// A handler, unlike a blocked mask, also covers threads that a library has started.
void pass_on(int signal) {
    const int saved = errno;
    const auto number = static_cast<char>(signal);
    [[maybe_unused]] const ssize_t written = ::write(signal_pipe, &number, 1);
    errno = saved;
}

}  // namespace

StopSignals::StopSignals() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
        throw std::system_error(errno, std::generic_category(), "Cannot watch for signals");
    }
    descriptor_ = Descriptor(ends[0]);
    signal_pipe = ends[1];  // stays open, as the handlers stay set
    std::signal(SIGINT, pass_on);
    std::signal(SIGTERM, pass_on);
    if (std::signal(SIGHUP, pass_on) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // under nohup
    // A closed terminal or pipe must not end the run before it has saved.
    std::signal(SIGPIPE, SIG_IGN);
}

int StopSignals::take() {
    char number = 0;
    return ::read(descriptor_.get(), &number, 1) == 1 ? number : 0;
}

}  // namespace reins
