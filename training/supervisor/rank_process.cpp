#include "supervisor/rank_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "contract/rank_protocol.h"

namespace reins {
namespace {

// Between fork and exec only system calls are safe.
[[noreturn]] void become_rank(const char* program, int channel, int log, int nothing) {
    // A group of its own keeps the terminal's Ctrl-C away: the supervisor saves first.
    ::setpgid(0, 0);
    // A rank ends itself when its channel closes. This wakes one that is suspended, so that it can.
    ::prctl(PR_SET_PDEATHSIG, SIGCONT);
    ::dup2(nothing, STDIN_FILENO);
    ::dup2(log, STDOUT_FILENO);
    ::dup2(log, STDERR_FILENO);
    ::dup2(channel, kRankChannel);
    ::fcntl(kRankChannel, F_SETFD, 0);
    ::execl(program, program, "train", nullptr);
    ::_exit(127);
}

}  // namespace

RankProcess::RankProcess(const fs::path& log) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw std::system_error(errno, std::generic_category(), "Cannot make a channel to a rank");
    }
    channel_ = Descriptor(ends[0]);
    const Descriptor theirs(ends[1]);
    const Descriptor output = open_file(log, O_WRONLY | O_CREAT | O_APPEND);
    const Descriptor nothing = open_file("/dev/null", O_RDONLY);
    const fs::path program = program_path("reins-rank");
    // All ranks are on this machine, so NCCL has no need to listen on the network.
    ::setenv("NCCL_SOCKET_IFNAME", "lo", 0);

    pid_ = ::fork();
    if (pid_ == 0) become_rank(program.c_str(), theirs.get(), output.get(), nothing.get());
    if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "Cannot start a rank");
}

RankProcess::~RankProcess() {
    kill();
}

void RankProcess::send(const Json& message) {
    outgoing_ += to_line(message);
    flush();
}

void RankProcess::flush() {
    if (outgoing_.empty()) return;
    const ssize_t sent =
        ::send(channel_.get(), outgoing_.data(), outgoing_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent > 0) outgoing_.erase(0, sent);
}

std::vector<Json> RankProcess::receive() {
    flush();
    std::array<char, 1 << 16> block;
    while (!closed_) {
        const ssize_t got = ::recv(channel_.get(), block.data(), block.size(), MSG_DONTWAIT);
        if (got < 0 && (errno == EAGAIN || errno == EINTR)) break;
        closed_ = got <= 0;
        if (got > 0) incoming_.append({block.data(), static_cast<size_t>(got)});
    }
    std::vector<Json> messages;
    while (const auto line = incoming_.next()) messages.push_back(Json::parse(*line));
    return messages;
}

std::optional<int> RankProcess::exit_status() {
    if (int status = 0; !exit_status_ && ::waitpid(pid_, &status, WNOHANG) == pid_) exit_status_ = status;
    return exit_status_;
}

void RankProcess::kill() {
    if (exit_status_) return;
    ::kill(pid_, SIGKILL);
    int status = 0;
    while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
    exit_status_ = status;
}

}  // namespace reins
