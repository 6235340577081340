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

// The file holds the signal's number, a mark that the process is about to end, the StackFrames and the text
// of the process's memory map.
constexpr off_t kEndingAt = sizeof(int);
constexpr off_t kFramesAt = 2 * sizeof(int);
constexpr off_t kMapAt = kFramesAt + sizeof(StackFrames);

constexpr int kLastHeartbeatMs = 300;  // time for one more, which has the phase and the reward of the crash
constexpr int kOtherCrashMs = 2000;    // for the thread that crashed first to finish its record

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

// It works with system calls alone, and needs no other thread: this one may hold any lock, malloc's too.
void on_crash(int signal, siginfo_t* info, void* context) {
    if (has_crashed.test_and_set()) {
        ::poll(nullptr, 0, kOtherCrashMs);
    } else {
        StackFrames frames;
        mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
        const mcontext_t at_fault = machine;
        return_from_wild_call(*info, machine);
        take_frames(frames, context);
        machine = at_fault;  // for the core dump
        const auto put = [](const void* bytes, ssize_t count, off_t at) {
            return ::pwrite(crash_file, bytes, count, at) == count;
        };
        put(&frames, sizeof frames, kFramesAt);
        const Descriptor map(::open("/proc/self/maps", O_RDONLY));
        std::array<char, 4096> block;
        for (ssize_t at = kMapAt, got = 0; (got = ::read(map.get(), block.data(), block.size())) > 0;
             at += got)
            put(block.data(), got, at);
        put(&signal, sizeof signal, 0);  // the record is whole, should another thread exit during the wait
        ::poll(nullptr, 0, kLastHeartbeatMs);
        put(&signal, sizeof signal, kEndingAt);
    }
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

}  // namespace

void record_crash_in(int descriptor) {
    crash_file = descriptor;
    ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) handle_with_stack(signal, on_crash);
}

std::optional<Crash> read_crash(const Descriptor& file, bool has_exited) {
    int signal = 0;
    if (::pread(file.get(), &signal, sizeof signal, has_exited ? 0 : kEndingAt) != sizeof signal ||
        signal == 0)
        return std::nullopt;
    StackFrames frames;
    if (::pread(file.get(), &frames, sizeof frames, kFramesAt) != sizeof frames) return Crash{signal, ""};
    return Crash{signal, name_frames(frames, descriptor_path(file.get()), kMapAt)};
}

}  // namespace reins
