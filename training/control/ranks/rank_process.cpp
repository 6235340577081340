#include "control/ranks/rank_process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

#include "base/libraries/libraries.h"
#include "base/process/crash_record.h"
#include "base/process/pipes.h"
#include "schema/messages/rank_messages.h"

namespace reins {
namespace {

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
    if (!crash_file_) throw std::system_error(errno, std::generic_category(), "Cannot start a rank");
    SocketPair sockets = make_socket_pair();
    channel_ = Channel(std::move(sockets.ours));
    const Descriptor run_folder = open_file(run.access_path(), O_PATH | O_DIRECTORY);
    const Descriptor output = open_file(run.rank_log(rank), O_WRONLY | O_CREAT | O_APPEND);
    choose_interface(interface);
    // Otherwise NCCL would allocate each algorithm's buffers on first use, after LibTorch has filled the GPU.
    ::setenv("NCCL_RUNTIME_CONNECT", "0", 0);
    process_ =
        Subprocess({program_path("reins-rank"), "train"},
                   {.descriptors = {{STDIN_FILENO, kDevNull},
                                    {STDOUT_FILENO, output.get()},
                                    {STDERR_FILENO, output.get()},
                                    {kRankChannel, sockets.theirs.get()},
                                    {kRankCrashFile, crash_file_.get()},
                                    {kRankRunFolder, run_folder.get()}},
                    .environment = environment_for(libtorch_library()),
                    // Ctrl-C reaches only the supervisor, which saves first.
                    .group = ProcessGroup::New,
                    // A rank exits when its channel closes. This wakes a suspended rank so that it can.
                    .parent_death_signal = SIGCONT});
}

std::vector<RankMessage> RankProcess::receive() {
    std::vector<RankMessage> messages;
    while (const std::optional<Packet> packet = channel_.receive_packet())
        messages.push_back(decode_rank_message(packet->frame.value_or("")));
    if (const std::optional<Crash> crash =
            crash_file_ ? read_crash(crash_file_, exit_status_.has_value()) : std::nullopt) {
        messages.emplace_back(*crash);
        crash_file_ = {};
    }
    return messages;
}

std::optional<int> RankProcess::exit_status() {
    exit_status_ = process_.try_wait();
    return exit_status_;
}

}  // namespace reins
