#include "base/process/main_stack.h"

#include <pthread.h>

#include <atomic>
#include <thread>

#include "base/process/stack_frames.h"

namespace reins {
namespace {

constexpr int kStackSignal = SIGURG;  // otherwise unused, and harmless if it arrives by accident

pthread_t watched_thread;
StackFrames captured_frames;
std::atomic<bool> has_captured = false;

void on_request(int /*signal*/, siginfo_t* /*info*/, void* context) {
    const int saved = errno;
    capture_frames(captured_frames, context);
    has_captured = true;
    errno = saved;
}

}  // namespace

void watch_main_stack() {
    watched_thread = ::pthread_self();
    install_stack_handler(kStackSignal, on_request);
}

std::string main_stack() {
    has_captured = false;
    ::pthread_kill(watched_thread, kStackSignal);
    for (int i = 0; i < 100 && !has_captured; ++i) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return has_captured ? symbolize_frames(captured_frames, "/proc/self/maps") : "";
}

}  // namespace reins
