#include "rewards/python/python_worker.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

#include "base/problem.h"
#include "base/process/pipes.h"

namespace reins {
namespace {

constexpr int kWorkerChannel = 3;
constexpr std::chrono::seconds kWorkerExitTimeout(2);

Subprocess spawn_worker(const std::string& interpreter, const std::string& script, int channel) {
    try {
        // Unbuffered, and no __pycache__.
        return {{interpreter, "-uB", resource_folder() / "python" / script},
                {.descriptors = {{STDIN_FILENO, kDevNull},
                                 {STDOUT_FILENO, STDERR_FILENO},
                                 {kWorkerChannel, channel}},
                 .close_other_descriptors = true,
                 .group = ProcessGroup::NewSession,
                 .signal_reset = SignalReset::All}};
    } catch (const std::system_error& error) {
        throw InputError("", fmt::format("{} cannot be started: {}.", interpreter, error.code().message()),
                         "Use the path of Python 3.8 or later, such as an environment's bin/python.");
    }
}

}  // namespace

PythonWorker::PythonWorker(const std::string& interpreter, const std::string& script) {
    SocketPair sockets = make_socket_pair();
    channel_ = std::move(sockets.ours);
    process_ = spawn_worker(interpreter, script, sockets.theirs.get());
}

PythonWorker::~PythonWorker() {
    wait_for_exit(exit_deadline_);
    // When the channel closes, the worker kills its children, including those outside its process group.
    ::shutdown(channel_.get(), SHUT_RDWR);
    channel_ = Descriptor();
    wait_for_exit(Clock::now() + kWorkerExitTimeout);
    process_.kill_group();
}

void PythonWorker::request_exit() {
    ::shutdown(channel_.get(), SHUT_WR);
    exit_deadline_ = Clock::now() + kWorkerExitTimeout;
}

bool PythonWorker::wait_for_exit(Clock::time_point deadline) {
    while (true) {
        if (const std::optional<int> status = process_.peek_status()) {
            // The worker's parent process reports the signal that ended its child as 128 + N, as a shell
            // does.
            const int signal = WIFEXITED(*status) ? WEXITSTATUS(*status) - 128 : WTERMSIG(*status);
            exit_reason_ = signal > 0 && signal < NSIG
                               ? fmt::format("was ended by signal {} ({})", signal, ::strsignal(signal))
                               : fmt::format("exited with status {}", WEXITSTATUS(*status));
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
