#include "control/queue/waiters.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "control/queue/scheduling.h"

namespace reins {
namespace {

// Those that say where things are, or choose the backend. Tokens, keys and proxies stay off the disk.
constexpr std::array kStoredVariables = {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",
                                         "REINS_RUNS",           "HF_HOME",
                                         "HF_HUB_CACHE",         "HUGGINGFACE_HUB_CACHE",
                                         "HF_HUB_OFFLINE",       "HF_TOKEN_PATH",
                                         "XDG_CACHE_HOME",       "PATH",
                                         "LD_LIBRARY_PATH",      "PYTHONPATH",
                                         "VIRTUAL_ENV",          "CONDA_PREFIX",
                                         "REINS_KERNELS",        "TRANSFORMERS_OFFLINE",
                                         "HF_DATASETS_OFFLINE",  "HF_HUB_DISABLE_IMPLICIT_TOKEN"};

fs::path waiters_log() {
    return queue_folder() / "waiters.log";
}

struct flock batch_lock(int64_t batch) {
    struct flock lock {};
    lock.l_type = F_WRLCK;
    lock.l_whence = SEEK_SET;
    lock.l_start = batch;
    lock.l_len = 1;
    return lock;
}

// Runs `reins queue ACTION ARGUMENT`, with nothing of this process's terminal, pipes or locks. Returns the
// status that waitpid() gives, which if `detached` is that of a go-between.
int run_queue_action(const char* action, const std::string& argument, bool detached) {
    const fs::path program = program_path("reins");
    const Descriptor nothing = open_file("/dev/null", O_RDWR);
    const Descriptor log = open_file(waiters_log(), O_WRONLY | O_CREAT | O_APPEND);
    std::signal(SIGCHLD, SIG_DFL);
    const int child = ::fork();
    if (child < 0) throw std::system_error(errno, std::generic_category(), "Cannot start a process");
    if (child == 0) {
        if (detached && (::setsid() < 0 || ::fork() != 0)) ::_exit(0);
        ::dup2(nothing.get(), STDIN_FILENO);
        ::dup2(nothing.get(), STDOUT_FILENO);
        ::dup2(log.get(), STDERR_FILENO);
        ::closefrom(STDERR_FILENO + 1);
        ::execl(program.c_str(), program.c_str(), "queue", action, argument.c_str(), nullptr);
        ::_exit(127);
    }
    int status = 0;
    while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    return status;
}

// Of use where another command has replaced a waiter that was killed.
void take_on_surroundings(const QueueEntry& entry) {
    for (const char* variable : kStoredVariables) {
        if (const Json value = entry.environment.value(variable, Json()); value.is_string()) {
            ::setenv(variable, value.get<std::string>().c_str(), 1);
        } else {
            ::unsetenv(variable);
        }
    }
    for (const char* launchers : {"RANK", "SLURM_PROCID"}) ::unsetenv(launchers);
    // The configuration's paths are absolute, so a folder that has gone need not stop the run.
    std::error_code gone;
    fs::current_path(entry.working_folder, gone);
    if (gone) fs::current_path("/");
}

// In a process of its own, so that a check that crashes takes only its entry with it.
void start_apart(const QueueEntry& entry) {
    const int status = run_queue_action("start", entry.id, false);
    if (status == 0) return;
    fail_entry(entry.id,
               fmt::format("The process that was to start it {}. See {}.",
                           WIFSIGNALED(status) ? fmt::format("was killed by signal {}", WTERMSIG(status))
                                               : fmt::format("exited with status {}", WEXITSTATUS(status)),
                           waiters_log().string()));
}

}  // namespace

Json storable_environment() {
    Json stored = Json::object();
    for (const char* variable : kStoredVariables) {
        const char* value = std::getenv(variable);  // an empty CUDA_VISIBLE_DEVICES is not an unset one
        stored[variable] = value != nullptr ? Json(value) : Json();
    }
    return stored;
}

Waiters::Waiters() : locks_(open_file(queue_folder() / "waiters", O_RDWR | O_CREAT)) {}

std::optional<int> Waiters::pid(int64_t batch) const {
    struct flock lock = batch_lock(batch);
    if (::fcntl(locks_.get(), F_OFD_GETLK, &lock) != 0)
        throw std::system_error(errno, std::generic_category(), "Cannot look for the queue's waiters");
    return lock.l_type == F_UNLCK ? std::nullopt : std::optional<int>(lock.l_pid);
}

int Waiters::start_missing(const std::vector<QueueEntry>& entries) const {
    int started = 0;
    for (const QueueEntry& entry : entries) {
        if (!entry.waits_here() || pid(entry.batch)) continue;
        run_queue_action("wait", std::to_string(entry.batch), true);
        // Or the next command would start another, with its own environment.
        for (int looks = 0; !pid(entry.batch); ++looks) {
            if (looks == 3000) {
                throw std::runtime_error(fmt::format(
                    "{} is queued, but its waiter did not start. See {}; `reins queue list` tries again.",
                    entry.name, waiters_log().string()));
            }
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
        ++started;
    }
    return started;
}

void Waiters::wait_for(int64_t batch) const {
    if (struct flock lock = batch_lock(batch); ::fcntl(locks_.get(), F_SETLK, &lock) != 0) return;
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(500))) {
        std::vector<QueueEntry> entries;
        std::vector<const QueueEntry*> own;
        {
            const Descriptor lock = lock_queue();
            entries = read_entries();
            for (const QueueEntry& entry : entries) {
                if (entry.batch == batch && entry.waits_here()) own.push_back(&entry);
            }
            if (own.empty()) return;
            take_on_surroundings(*own.front());
            start_missing(entries);  // an earlier entry with no waiter would hold up this one
        }
        const Turns turns(entries);
        const auto next = std::ranges::find_if(
            own, [&](const QueueEntry* entry) { return turns.of(*entry).waits_for.empty(); });
        if (next != own.end()) start_apart(**next);
    }
}

}  // namespace reins
