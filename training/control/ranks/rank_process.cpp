#include "control/ranks/rank_process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/libraries/libraries.h"
#include "base/process/crash_record.h"
#include "base/process/subprocess.h"
#include "schema/messages/rank_messages.h"

namespace reins {
namespace {

// Between fork and exec only system calls are safe.
[[noreturn]] void exec_rank(const char* program, char* const* variables, int channel, int crash_file,
                            int run_folder, int log, int dev_null) {
    // Its own process group shields it from the terminal's Ctrl-C, so that the supervisor can save first.
    ::setpgid(0, 0);
    // A rank exits when its channel closes. This wakes a suspended rank so that it can.
    ::prctl(PR_SET_PDEATHSIG, SIGCONT);
    ::dup2(dev_null, STDIN_FILENO);
    ::dup2(log, STDOUT_FILENO);
    ::dup2(log, STDERR_FILENO);
    // Moved out of the way first: each may have another's target number, or its own, which dup2() would leave
    // close-on-exec.
    for (int* descriptor : {&channel, &crash_file, &run_folder})
        *descriptor = ::fcntl(*descriptor, F_DUPFD_CLOEXEC, kRankRunFolder + 1);
    ::dup2(channel, kRankChannel);
    ::dup2(crash_file, kRankCrashFile);
    ::dup2(run_folder, kRankRunFolder);
    ::execle(program, program, "train", nullptr, variables);
    ::_exit(127);
}

void choose_interface(const std::string& interface) {
    if (interface.empty()) {
        ::unsetenv("GLOO_SOCKET_IFNAME");
        ::setenv("NCCL_SOCKET_IFNAME", "lo", 0);
    } else {
        ::setenv("GLOO_SOCKET_IFNAME", interface.c_str(), environment("GLOO_SOCKET_IFNAME").empty() ? 1 : 0);
        // Without the "=", NCCL treats the name as a prefix.
        ::setenv("NCCL_SOCKET_IFNAME", ("=" + interface).c_str(), 0);
    }
}

}  // namespace

RankProcess::RankProcess(const RunFolder& run, int rank, const std::string& interface)
    : crash_file_(::memfd_create("reins-crash", MFD_CLOEXEC)) {
    std::array<int, 2> ends{};
    if (!crash_file_ || ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw std::system_error(errno, std::generic_category(), "Cannot create a channel to a rank");
    }
    channel_ = Channel(Descriptor(ends[0]));
    const Descriptor theirs(ends[1]);
    const Descriptor run_folder = open_file(run.access_path(), O_PATH | O_DIRECTORY);
    const Descriptor output = open_file(run.rank_log(rank), O_WRONLY | O_CREAT | O_APPEND);
    const Descriptor dev_null = open_file("/dev/null", O_RDONLY);
    const fs::path program = program_path("reins-rank");
    choose_interface(interface);
    // Otherwise NCCL would allocate each algorithm's buffers on first use, after LibTorch has filled the GPU.
    ::setenv("NCCL_RUNTIME_CONNECT", "0", 0);
    std::vector<std::string> variables = environment_for(libtorch_library());
    const std::vector<char*> for_exec = exec_argv(variables);

    pid_ = ::fork();
    if (pid_ == 0)
        exec_rank(program.c_str(), for_exec.data(), theirs.get(), crash_file_.get(), run_folder.get(),
                  output.get(), dev_null.get());
    if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "Cannot start a rank");
}

RankProcess::~RankProcess() {
    kill();
    while (!exit_status_ && ::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) continue;
}

std::vector<Json> RankProcess::receive() {
    std::vector<Json> messages;
    while (std::optional<Json> message = channel_.receive()) messages.push_back(std::move(*message));
    if (const std::optional<Crash> crash =
            crash_file_ ? read_crash(crash_file_, exit_status_.has_value()) : std::nullopt) {
        messages.push_back(rank_message("crashed", {{"signal", crash->signal}, {"stack", crash->stack}}));
        crash_file_ = {};
    }
    return messages;
}

std::optional<int> RankProcess::exit_status() {
    if (int status = 0; !exit_status_ && ::waitpid(pid_, &status, WNOHANG) == pid_) exit_status_ = status;
    return exit_status_;
}

void RankProcess::kill() {
    if (!exit_status_) ::kill(pid_, SIGKILL);
}

}  // namespace reins
