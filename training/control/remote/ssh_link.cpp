#include "control/remote/ssh_link.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <iostream>
#include <system_error>
#include <vector>

#include "base/json/json_limits.h"
#include "base/process/pipes.h"
#include "control/remote/ssh_failures.h"
#include "formats/checksum.h"

namespace reins {
namespace {

// The only command that the login shell reads, identical for every call. It is quoted so that sh, csh and
// fish parse it alike. The path of `reins` is sent on standard input, after the start-up files have finished
// reading from it.
constexpr const char* kRemoteLine =
    R"(exec sh -c 'echo; echo reins-shell-ready; IFS= read -r p || exit; case $p in )"
    R"("") PATH=$PATH:$HOME/.local/bin:$HOME/reins/bin; p=reins;; "~/"*) p=$HOME/${p#??};; esac; )"
    R"(command -v "$p" >/dev/null || exit 90; exec "$p" remote')";
constexpr std::chrono::seconds kGreetingTimeout(45);

// The ssh process has no terminal or password dialog to prompt through, and ends with this process.
Subprocess spawn_ssh(std::vector<std::string> arguments, int input, int output, int errors) {
    arguments.insert(arguments.begin(), "ssh");
    if (const fs::path config = custom_ssh_config(); !config.empty())
        arguments.insert(arguments.begin() + 1, {"-F", config.string()});
    try {
        return {std::move(arguments),
                {.descriptors = {{STDIN_FILENO, input}, {STDOUT_FILENO, output}, {STDERR_FILENO, errors}},
                 .environment = environment_with({"SSH_ASKPASS_REQUIRE=never"}),
                 .group = ProcessGroup::NewSession,
                 .parent_death_signal = SIGTERM}};
    } catch (const std::system_error& error) {
        // A folder on the PATH that cannot be searched turns "not found" into "permission denied".
        if (error.code() != std::errc::no_such_file_or_directory &&
            error.code() != std::errc::permission_denied)
            throw;
        throw HostFailure(kHostUnusable, "This machine has no `ssh`. Install openssh-client.");
    }
}

std::string ssh_settings_for(const std::string& name) {
    Pipe answer = make_pipe();
    Subprocess ssh = spawn_ssh({"-G", "--", name}, kDevNull, answer.write_end.get(), kDevNull);
    answer.write_end = {};
    std::string settings;
    while (append_from(answer.read_end.get(), settings)) continue;
    ssh.wait();
    return settings;
}

// Shares one login between all calls to a host. The user's own ControlPath takes priority: that connection
// may have passed a second factor.
std::vector<std::string> sharing_options(const std::string& name) {
    const std::string runtime = environment("XDG_RUNTIME_DIR");
    const std::string folder = fmt::format("{}/reins-ssh-{}", runtime.empty() ? "/tmp" : runtime, ::getuid());
    constexpr size_t max_length = 64;  // a socket's path has 107 bytes, and ssh adds to it
    if (folder.size() > max_length || folder.find_first_of("%$\"'\\ \t#") != std::string::npos) return {};
    ::mkdir(folder.c_str(), S_IRWXU);
    struct stat found {};
    const bool is_private = ::lstat(folder.c_str(), &found) == 0 && found.st_uid == ::getuid() &&
                            found.st_mode == (S_IFDIR | S_IRWXU);
    const std::string settings = ssh_settings_for(name);
    if (!is_private || settings.find("\ncontrolpath ") != std::string::npos) return {};
    // ssh's own %C would be the same for two hosts with one address behind different jump hosts.
    const std::string socket = folder + '/' + sha256_of_text(settings).substr(0, 24);
    return {"-oControlMaster=auto", "-oControlPersist=30", "-oControlPath=" + socket};
}

}  // namespace

SshLink::SshLink(SavedHost host) : host_(std::move(host)) {
    require_plain_host(host_);
    std::signal(SIGPIPE, SIG_IGN);
    std::vector<std::string> arguments = sharing_options(host_.name);
    arguments.insert(arguments.end(),
                     {"-T", "-x", "-oBatchMode=yes", "-oClearAllForwardings=yes", "-oRemoteCommand=none",
                      "-oPermitLocalCommand=no", "-oLogLevel=ERROR", "-oConnectTimeout=15",
                      "-oServerAliveInterval=5", "-oServerAliveCountMax=3", "--", host_.name, kRemoteLine});
    Pipe input = make_pipe();
    Pipe output = make_pipe();
    Pipe errors = make_pipe();
    ssh_ = spawn_ssh(arguments, input.read_end.get(), output.write_end.get(), errors.write_end.get());
    input_ = std::move(input.write_end);
    output_ = std::move(output.read_end);
    errors_ = std::move(errors.read_end);
    ::fcntl(input_.get(), F_SETFL, O_NONBLOCK);
}

Json SshLink::await_greeting() {
    const auto deadline = std::chrono::steady_clock::now() + kGreetingTimeout;
    while (const std::optional<std::string> line = read_line(deadline)) {
        if (*line == "reins-shell-ready") send(host_.program + '\n');
        Json greeting = json_or_discarded(*line);
        if (!greeting.is_object() || greeting.value("type", Json()) != Json("reins-remote")) continue;
        if (greeting.at("protocol") == kRemoteProtocol) return greeting;
        const bool is_older = greeting.at("protocol") < kRemoteProtocol;
        throw HostFailure(
            kHostUnusable,
            fmt::format("{} has Reins {}, which is too {} for this machine's {}. Upgrade Reins {}.",
                        host_.name, greeting.value("version", "?"), is_older ? "old" : "new", REINS_VERSION,
                        is_older ? "there" : "here"));
    }
    if (output_) {
        throw HostFailure(kHostUnreachable,
                          fmt::format("{0} did not answer in {1} s. Check that `ssh {0} true` ends without a "
                                      "prompt; a start-up file there may wait for input.",
                                      host_.name, kGreetingTimeout.count()));
    }
    const int status = wait_for_ssh();
    throw connection_failure(host_, status, error_output_);
}

bool SshLink::send(std::string_view bytes) {
    outgoing_ += bytes;
    while (input_ && output_ && !outgoing_.empty()) pump(-1, false);
    return input_ && output_;
}

std::optional<Json> SshLink::receive() {
    const std::optional<std::string> line = read_line(std::nullopt);
    return line ? std::optional(json_or_discarded(*line)) : std::nullopt;
}

std::optional<int> SshLink::relay() {
    while (true) {
        std::cout << std::exchange(incoming_, {}) << std::flush;
        if (!std::cout) return 1;
        if (!output_) break;
        pump(-1, true);
    }
    return finish();
}

std::string SshLink::receive_bytes(int64_t max_bytes) {
    while (incoming_.empty() && output_) pump(-1, false);
    std::string bytes = incoming_.substr(0, max_bytes);
    incoming_.erase(0, bytes.size());
    return bytes;
}

std::optional<int> SshLink::finish() {
    const int status = wait_for_ssh();
    return status != kSshFailed ? std::optional(status) : std::nullopt;
}

std::optional<std::string> SshLink::read_line(Deadline deadline) {
    while (true) {
        if (const size_t end = incoming_.find('\n'); end != std::string::npos) {
            std::string line = incoming_.substr(0, end);
            incoming_.erase(0, end + 1);
            return line;
        }
        if (!output_ || (deadline && std::chrono::steady_clock::now() > *deadline)) return std::nullopt;
        pump(deadline ? 1000 : -1, false);
    }
}

void SshLink::pump(int timeout_ms, bool with_own_input) {
    std::array<pollfd, 4> watched = {
        {{output_.get(), POLLIN, 0},
         {errors_.get(), POLLIN, 0},
         {outgoing_.empty() ? -1 : input_.get(), POLLOUT, 0},
         {with_own_input && input_ && outgoing_.empty() ? STDIN_FILENO : -1, POLLIN, 0}}};
    if (::poll(watched.data(), watched.size(), timeout_ms) <= 0) return;
    if (watched[0].revents != 0 && !append_from(output_.get(), incoming_)) output_ = {};
    if (watched[1].revents != 0) read_errors();
    if (watched[2].revents != 0) {
        const ssize_t sent = ::write(input_.get(), outgoing_.data(), outgoing_.size());
        if (sent > 0) outgoing_.erase(0, sent);
        if (sent < 0 && errno != EAGAIN && errno != EINTR) input_ = {};
    }
    if (watched[3].revents != 0 && !append_from(STDIN_FILENO, outgoing_)) input_ = {};
}

void SshLink::read_errors() {
    if (!append_from(errors_.get(), error_output_)) errors_ = {};
    if (const size_t begin = error_output_.find(kErrorsBegin); !errors_begun_ && begin != std::string::npos) {
        error_output_.erase(0, begin + kErrorsBegin.size());
        errors_begun_ = true;
    }
    if (errors_begun_) std::cerr << std::exchange(error_output_, {});
}

int SshLink::wait_for_ssh() {
    input_ = {};
    // Does not wait for the end of standard error, which a shared connection or a proxy may hold open.
    constexpr int poll_ms = 10;
    while (errors_ && !ssh_.try_wait()) pump(poll_ms, false);
    const int status = ssh_.wait();
    for (pollfd rest{errors_.get(), POLLIN, 0}; errors_ && ::poll(&rest, 1, 0) > 0;) read_errors();
    return WIFEXITED(status) ? WEXITSTATUS(status) : kSshFailed;
}

}  // namespace reins
