#include "rewards/python/python_worker.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "base/problem.h"

namespace reins {
namespace {

constexpr int kWorkerChannel = 3;
constexpr std::chrono::seconds kWorkerExitTimeout(2);

int spawn_worker(std::string interpreter, int channel) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, channel, kWorkerChannel);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, kWorkerChannel + 1);

    // A separate session shields the worker from the terminal's Ctrl-C.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);

    std::string flags = "-uB";  // unbuffered, and no __pycache__
    std::string script = resource_folder() / "python" / "reward_worker.py";
    const std::array<char*, 4> arguments = {interpreter.data(), flags.data(), script.data(), nullptr};
    pid_t pid = 0;
    const int error =
        posix_spawnp(&pid, interpreter.c_str(), &actions, &attributes, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (error != 0) {
        throw InputError("", fmt::format("{} cannot be started: {}.", interpreter, std::strerror(error)),
                         "Use the path of Python 3.8 or later, such as an environment's bin/python.");
    }
    return pid;
}

}  // namespace

PythonWorker::PythonWorker(const std::string& interpreter) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw std::system_error(errno, std::generic_category(), "Cannot make a channel to a Python worker");
    channel_ = Descriptor(ends[0]);
    const Descriptor theirs(ends[1]);
    pid_ = spawn_worker(interpreter, theirs.get());
}

PythonWorker::~PythonWorker() {
    wait_for_exit(exit_deadline_);
    // When the channel closes, the worker kills its children, including those outside its process group.
    ::shutdown(channel_.get(), SHUT_RDWR);
    channel_ = Descriptor();
    wait_for_exit(Clock::now() + kWorkerExitTimeout);
    ::kill(-pid_, SIGKILL);
    while (::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) continue;
}

void PythonWorker::request_exit() {
    ::shutdown(channel_.get(), SHUT_WR);
    exit_deadline_ = Clock::now() + kWorkerExitTimeout;
}

bool PythonWorker::wait_for_exit(Clock::time_point deadline) {
    while (true) {
        siginfo_t info{};
        if (::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return false;
        if (info.si_pid != 0) {
            // The worker's parent process reports the signal that ended its child as 128 + N, as a shell
            // does.
            const int signal = info.si_code == CLD_EXITED ? info.si_status - 128 : info.si_status;
            exit_reason_ = signal > 0 && signal < NSIG
                               ? fmt::format("was ended by signal {} ({})", signal, ::strsignal(signal))
                               : fmt::format("exited with status {}", info.si_status);
            return true;
        }
        if (Clock::now() >= deadline) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
}

void PythonWorker::send(const Json& message) {
    outgoing_ += to_line(message);
}

std::optional<Json> PythonWorker::receive() {
    if (!outgoing_.empty()) {
        const ssize_t sent =
            ::send(channel_.get(), outgoing_.data(), outgoing_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent > 0) outgoing_.erase(0, sent);
    }
    std::array<char, 1 << 16> block;
    while (exit_reason_.empty()) {
        if (const std::optional<std::string> line = incoming_.next()) {
            Json message = Json::parse(*line, nullptr, false);
            if (message.is_object()) return message;
            exit_reason_ = "wrote to descriptor 3, which is reserved for Reins";
            break;
        }
        const ssize_t got = ::recv(channel_.get(), block.data(), block.size(), MSG_DONTWAIT);
        if (got < 0 && (errno == EAGAIN || errno == EINTR)) break;
        if (got > 0) incoming_.append({block.data(), static_cast<size_t>(got)});
        if (got <= 0 && !wait_for_exit(Clock::now() + kWorkerExitTimeout))
            exit_reason_ = "closed its channel";
    }
    return std::nullopt;
}

pollfd PythonWorker::poll_request() const {
    return {.fd = channel_.get(),
            .events = static_cast<short>(outgoing_.empty() ? POLLIN : POLLIN | POLLOUT)};
}

void wait_for_workers(std::vector<pollfd> poll_requests, PythonWorker::Clock::time_point deadline) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - PythonWorker::Clock::now());
    ::poll(poll_requests.data(), poll_requests.size(),
           static_cast<int>(std::clamp<int64_t>(left.count(), 0, 60'000)));
}

}  // namespace reins
