#include "base/process/subprocess.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <string_view>
#include <system_error>

#include "base/files/files.h"
#include "base/process/pipes.h"

namespace reins {
namespace {

[[noreturn]] void throw_start_error(int cause, const std::string& program) {
    throw std::system_error(cause, std::generic_category(), "Cannot start " + program);
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
    std::vector<char*> pointers(strings.size() + 1);
    for (size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
    return pointers;
}

// Copies of the redirections' sources, numbered above every target. A source may have another's target
// number, or its own, which dup2() would leave close-on-exec.
class StagedDescriptors {
public:
    explicit StagedDescriptors(const Redirections& descriptors)
        : first_unused_(std::max(STDERR_FILENO, descriptors.empty() ? 0 : descriptors.rbegin()->first) + 1) {
        for (const auto& [target, source] : descriptors) {
            const Descriptor dev_null = source == kDevNull ? open_file("/dev/null", O_RDWR) : Descriptor();
            Descriptor copy(::fcntl(dev_null ? dev_null.get() : source, F_DUPFD_CLOEXEC, first_unused_));
            if (!copy) throw_start_error(errno, "a process");
            copies_.emplace(target, std::move(copy));
        }
    }

    void install(bool close_others) const {
        for (const auto& [target, copy] : copies_) ::dup2(copy.get(), target);
        if (close_others) ::closefrom(first_unused_);
    }

private:
    int first_unused_;
    std::map<int, Descriptor> copies_;
};

// What the child needs between vfork() and exec. It shares the parent's memory then, so it may only make
// system calls, and write `error`.
struct ExecPlan {
    const SubprocessOptions& options;
    StagedDescriptors descriptors;
    std::vector<char*> argv;
    std::vector<char*> environment;
    pid_t parent = ::getpid();
    sigset_t signal_mask = {};
    volatile int error = 0;
};

// The parent's handlers must not run in the child, so they go before any signal is unblocked.
void reset_child_signals(SignalReset reset, sigset_t mask) {
    for (int signal = 1; signal < NSIG; ++signal) {
        struct sigaction current {};
        if (::sigaction(signal, nullptr, &current) != 0 || current.sa_handler == SIG_DFL) continue;
        const bool resets = reset == SignalReset::All || (reset == SignalReset::Sigpipe && signal == SIGPIPE);
        if (resets || current.sa_handler != SIG_IGN) std::signal(signal, SIG_DFL);
    }
    if (reset == SignalReset::All) sigemptyset(&mask);
    ::sigprocmask(SIG_SETMASK, &mask, nullptr);
}

[[noreturn, gnu::noinline]] void exec_in_child(ExecPlan& plan) {
    const SubprocessOptions& options = plan.options;
    if (options.parent_death_signal != 0) {
        ::prctl(PR_SET_PDEATHSIG, options.parent_death_signal);
        if (::getppid() != plan.parent) ::_exit(1);
    }
    plan.descriptors.install(options.close_other_descriptors);
    reset_child_signals(options.signal_reset, plan.signal_mask);
    // Given a path, execvpe() would run a damaged program as a shell script.
    const auto execute = std::strchr(plan.argv[0], '/') != nullptr ? ::execve : ::execvpe;
    execute(plan.argv[0], plan.argv.data(), plan.environment.data());
    plan.error = errno;
    ::_exit(127);
}

// Returns once the child has called exec or exited. posix_spawn() has no parent-death signal, and fork()
// would copy the page tables of a rank's models.
[[gnu::noinline]] pid_t vfork_into(void (*child)(ExecPlan&), ExecPlan& plan) {
    const pid_t pid = ::vfork();
    if (pid == 0) {
        child(plan);
        ::_exit(0);
    }
    if (pid < 0) plan.error = errno;
    return pid;
}

[[gnu::noinline]] void enter_group_and_exec(ExecPlan& plan) {
    const ProcessGroup group = plan.options.group;
    if (group == ProcessGroup::New) ::setpgid(0, 0);
    if (group == ProcessGroup::NewSession || group == ProcessGroup::Daemon) ::setsid();
    if (group != ProcessGroup::Daemon) exec_in_child(plan);
    vfork_into(exec_in_child, plan);
}

// An ignored SIGCHLD is inherited, and makes the kernel discard exit statuses.
void keep_exit_statuses() {
    struct sigaction current {};
    if (::sigaction(SIGCHLD, nullptr, &current) == 0 && current.sa_handler == SIG_IGN)
        std::signal(SIGCHLD, SIG_DFL);
}

}  // namespace

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
    std::vector<std::string> variables = changes;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text(*entry);
        const auto replaces = [name = text.substr(0, text.find('=') + 1)](const std::string& change) {
            return change.starts_with(name);
        };
        if (std::ranges::none_of(changes, replaces)) variables.emplace_back(text);
    }
    return variables;
}

Subprocess::Subprocess(std::vector<std::string> argv, SubprocessOptions options) {
    ExecPlan plan{options, StagedDescriptors(options.descriptors), null_terminated(argv),
                  null_terminated(options.environment)};
    keep_exit_statuses();
    sigset_t all;
    sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &plan.signal_mask);
    pid_ = vfork_into(enter_group_and_exec, plan);
    ::pthread_sigmask(SIG_SETMASK, &plan.signal_mask, nullptr);
    if (plan.error == 0) return;
    reap(0);
    throw_start_error(plan.error, argv.front());
}

Subprocess::~Subprocess() {
    kill();
    reap(0);
}

bool Subprocess::fork_detached(const Redirections& descriptors) {
    const StagedDescriptors staged(descriptors);
    const pid_t pid = ::fork();
    if (pid < 0) throw_start_error(errno, "a detached process");
    if (pid > 0) return false;
    ::setsid();
    staged.install(false);
    return true;
}

void Subprocess::exec(std::vector<std::string> argv, std::vector<std::string> environment) {
    const std::vector<char*> arguments = null_terminated(argv);
    const std::vector<char*> variables = null_terminated(environment);
    ::execve(arguments[0], arguments.data(), variables.data());
    throw_start_error(errno, argv.front());
}

void Subprocess::reap(int flags) {
    while (is_unreaped()) {
        int status = 0;
        const pid_t reaped = ::waitpid(pid_, &status, flags);
        if (reaped == 0) return;
        if (reaped > 0 || errno != EINTR) status_ = status;
    }
}

int Subprocess::wait() {
    reap(0);
    return status_.value_or(0);
}

std::optional<int> Subprocess::try_wait() {
    reap(WNOHANG);
    return status_;
}

std::optional<int> Subprocess::peek_status() const {
    siginfo_t info{};
    if (!is_unreaped() || ::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0)
        return status_;
    return info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status;
}

void Subprocess::kill(int signal) const {
    if (is_unreaped()) ::kill(pid_, signal);
}

void Subprocess::kill_group() const {
    if (is_unreaped()) ::kill(-pid_, SIGKILL);
}

ChildResult run_child(std::vector<std::string> argv, ChildOutput output, std::vector<std::string> variables) {
    Pipe pipe = make_pipe();
    SubprocessOptions options{
        .descriptors = {{STDIN_FILENO, kDevNull},
                        {STDOUT_FILENO,
                         output == ChildOutput::Forwarded ? STDERR_FILENO : pipe.write_end.get()}},
        .environment = std::move(variables)};
    if (output == ChildOutput::CapturedWithStderr) options.descriptors[STDERR_FILENO] = pipe.write_end.get();
    Subprocess child;
    try {
        child = Subprocess(std::move(argv), std::move(options));
    } catch (const std::system_error& error) {
        return {.start_error = error.code().value()};
    }
    pipe.write_end = {};
    ChildResult result;
    while (append_from(pipe.read_end.get(), result.output)) continue;
    result.succeeded = child.wait() == 0;
    return result;
}

}  // namespace reins
