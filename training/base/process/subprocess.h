// Starts other programs, and waits for them. Every subprocess of training/ starts here.
#pragma once

#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace reins {

// This process's environment as "NAME=VALUE" strings, overridden by `changes`.
std::vector<std::string> environment_with(const std::vector<std::string>& changes);

// For each descriptor number in the child, the descriptor of this process that it copies, or kDevNull.
using Redirections = std::map<int, int>;
inline constexpr int kDevNull = -2;

enum class ProcessGroup {
    Inherited,
    New,         // the terminal's Ctrl-C does not reach it
    NewSession,  // and it has no terminal
    Daemon,      // and it is not this process's child: wait() returns 0 as soon as it has started
};

enum class SignalReset {
    None,     // ignored and blocked signals are inherited
    Sigpipe,  // SIGPIPE is not ignored
    All,      // no signal is ignored or blocked
};

struct SubprocessOptions {
    Redirections descriptors = {};
    // Closes what is above both standard error and `descriptors`, even if it is not close-on-exec.
    bool close_other_descriptors = false;
    std::vector<std::string> environment = environment_with({});
    ProcessGroup group = ProcessGroup::Inherited;
    SignalReset signal_reset = SignalReset::None;
    int parent_death_signal = 0;  // sent to the child when the thread that started it ends
};

// Owns a child process: the destructor kills it if it still runs, and reaps it. A status is waitpid()'s.
class Subprocess {
public:
    Subprocess() = default;
    // Looks up argv[0] on the PATH. Throws std::system_error if the program cannot be started.
    Subprocess(std::vector<std::string> argv, SubprocessOptions options);
    Subprocess(Subprocess&& other) noexcept : pid_(std::exchange(other.pid_, 0)), status_(other.status_) {}
    Subprocess& operator=(Subprocess other) noexcept {
        std::swap(pid_, other.pid_);
        std::swap(status_, other.status_);
        return *this;
    }
    ~Subprocess();

    // Continues this program in a child with its own session, which outlives this process. True in the child.
    static bool fork_detached(const Redirections& descriptors);
    // Replaces this process with the program at argv[0]. Throws std::system_error.
    [[noreturn]] static void exec(std::vector<std::string> argv, std::vector<std::string> environment);

    int pid() const { return pid_; }

    int wait();
    // Does not block. Empty while the child runs.
    std::optional<int> try_wait();
    // Like try_wait(), but does not reap the child, so that kill_group() still works.
    std::optional<int> peek_status() const;

    // Neither blocks. Both do nothing once the child is reaped, since its id may have been reused.
    void kill(int signal = SIGKILL) const;
    void kill_group() const;

private:
    bool is_unreaped() const { return pid_ > 0 && !status_; }
    void reap(int flags);

    int pid_ = 0;
    std::optional<int> status_;
};

struct ChildResult {
    int start_error = 0;  // errno, if it could not be started
    bool succeeded = false;
    std::string output;
};

enum class ChildOutput {
    Captured,            // stdout is captured, and stderr is inherited
    CapturedWithStderr,  // both are captured
    Forwarded,           // both go to this process's stderr
};

// Runs a program to its end. Its stdin is /dev/null.
ChildResult run_child(std::vector<std::string> argv, ChildOutput output,
                      std::vector<std::string> variables = environment_with({}));

}  // namespace reins
