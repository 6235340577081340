#include "base/process/main_stack.h"

#include <pthread.h>

#include <atomic>
#include <thread>

#include "base/process/stack_frames.h"

namespace reins {
namespace {

constexpr int kStackSignal = SIGURG;  // nothing else here uses it, and a stray one does no harm

pthread_t watched_thread;
StackFrames answer;
std::atomic<bool> has_answered = false;

void on_request(int /*signal*/, siginfo_t* /*info*/, void* context) {
    const int saved = errno;
    take_frames(answer, context);
    has_answered = true;
    errno = saved;
}

}  // namespace

void watch_main_stack() {
    watched_thread = ::pthread_self();
    handle_with_stack(kStackSignal, on_request);
}

std::string main_stack() {
    has_answered = false;
    ::pthread_kill(watched_thread, kStackSignal);
    for (int i = 0; i < 100 && !has_answered; ++i) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return has_answered ? name_frames(answer, "/proc/self/maps") : "";
}

}  // namespace reins
