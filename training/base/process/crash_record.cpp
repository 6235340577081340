#include "base/process/crash_record.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>

#include "base/process/stack_frames.h"

namespace reins {
namespace {

// File layout: the signal number, a flag that the process is about to exit, the StackFrames, and the text of
// /proc/self/maps.
constexpr off_t kExitFlagOffset = sizeof(int);
constexpr off_t kFramesOffset = 2 * sizeof(int);
constexpr off_t kMapOffset = kFramesOffset + sizeof(StackFrames);

constexpr int kLastHeartbeatMs = 300;  // time for a last heartbeat, which reports the phase and the reward
constexpr int kOtherCrashMs = 2000;    // time for the first crashed thread to finish its record

int crash_file = -1;
std::atomic_flag has_crashed;

// A call through a wild pointer faults where there is no code, and a backtrace from there would fault too.
void return_from_wild_call([[maybe_unused]] const siginfo_t& info, [[maybe_unused]] mcontext_t& machine) {
#ifdef __x86_64__
    if (info.si_signo != SIGSEGV || reinterpret_cast<greg_t>(info.si_addr) != machine.gregs[REG_RIP]) return;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a register holds it
    machine.gregs[REG_RIP] = *reinterpret_cast<const greg_t*>(machine.gregs[REG_RSP]) - 1;
    machine.gregs[REG_RSP] += sizeof(greg_t);
#endif
}

// Uses only system calls and no other thread, since the crashed thread may hold any lock, even malloc's.
void on_crash(int signal, siginfo_t* info, void* context) {
    if (has_crashed.test_and_set()) {
        ::poll(nullptr, 0, kOtherCrashMs);
    } else {
        StackFrames frames;
        mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
        const mcontext_t at_fault = machine;
        return_from_wild_call(*info, machine);
        capture_frames(frames, context);
        machine = at_fault;  // for the core dump
        const auto put = [](const void* bytes, ssize_t count, off_t at) {
            return ::pwrite(crash_file, bytes, count, at) == count;
        };
        put(&frames, sizeof frames, kFramesOffset);
        const Descriptor map(::open("/proc/self/maps", O_RDONLY));
        std::array<char, 4096> block;
        for (ssize_t at = kMapOffset, got = 0; (got = ::read(map.get(), block.data(), block.size())) > 0;
             at += got)
            put(block.data(), got, at);
        put(&signal, sizeof signal,
            0);  // marks the record complete, in case another thread exits during the wait
        ::poll(nullptr, 0, kLastHeartbeatMs);
        put(&signal, sizeof signal, kExitFlagOffset);
    }
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

}  // namespace

void record_crash_in(int descriptor) {
    crash_file = descriptor;
    ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT})
        install_stack_handler(signal, on_crash);
}

std::optional<Crash> read_crash(const Descriptor& file, bool has_exited) {
    int signal = 0;
    if (::pread(file.get(), &signal, sizeof signal, has_exited ? 0 : kExitFlagOffset) != sizeof signal ||
        signal == 0)
        return std::nullopt;
    StackFrames frames;
    if (::pread(file.get(), &frames, sizeof frames, kFramesOffset) != sizeof frames) return Crash{signal, ""};
    return Crash{signal, symbolize_frames(frames, descriptor_path(file.get()), kMapOffset)};
}

}  // namespace reins
