#include "control/queue/workers.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <system_error>
#include <thread>

#include "base/process/subprocess.h"
#include "control/queue/parents.h"
#include "control/queue/scheduling.h"

namespace reins {
namespace {

// Variables that hold locations or choose the backend. Tokens, keys and proxies are never written to disk.
constexpr std::array kStoredVariables = {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",
                                         "REINS_RUNS",           "HF_HOME",
                                         "HF_HUB_CACHE",         "HUGGINGFACE_HUB_CACHE",
                                         "HF_HUB_OFFLINE",       "HF_TOKEN_PATH",
                                         "XDG_CACHE_HOME",       "PATH",
                                         "LD_LIBRARY_PATH",      "PYTHONPATH",
                                         "VIRTUAL_ENV",          "CONDA_PREFIX",
                                         "REINS_KERNELS",        "TRANSFORMERS_OFFLINE",
                                         "HF_DATASETS_OFFLINE",  "HF_HUB_DISABLE_IMPLICIT_TOKEN"};

fs::path workers_log() {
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

// Runs `reins queue ACTION ARGUMENT` without this process's terminal, pipes or locks, and returns its status.
int run_queue_action(const char* action, const std::string& argument, ProcessGroup group) {
    const Descriptor log = open_file(workers_log(), O_WRONLY | O_CREAT | O_APPEND);
    Subprocess process(
        {program_path("reins"), "queue", action, argument},
        {.descriptors = {{STDIN_FILENO, kDevNull}, {STDOUT_FILENO, kDevNull}, {STDERR_FILENO, log.get()}},
         .close_other_descriptors = true,
         .group = group});
    return process.wait();
}

// Needed when another command has replaced a worker that was killed.
void restore_entry_environment(const QueueEntry& entry) {
    for (const char* variable : kStoredVariables) {
        if (const Json value = entry.environment.value(variable, Json()); value.is_string()) {
            ::setenv(variable, value.get<std::string>().c_str(), 1);
        } else {
            ::unsetenv(variable);
        }
    }
    for (const char* launcher_variable : {"RANK", "SLURM_PROCID"}) ::unsetenv(launcher_variable);
    // The configuration's paths are absolute, so a missing working folder need not stop the run.
    std::error_code gone;
    fs::current_path(entry.working_folder, gone);
    if (gone) fs::current_path("/");
}

// Uses a separate process, so that a crash in preflight fails only this entry.
void start_in_subprocess(const QueueEntry& entry) {
    int status = 0;
    try {
        status = run_queue_action("start", entry.id, ProcessGroup::Inherited);
    } catch (const std::system_error& error) {
        fail_entry(entry.id, fmt::format("{}.", error.what()));
    }
    if (status == 0) return;
    fail_entry(entry.id,
               fmt::format("The process that starts this entry {}. See {}.",
                           WIFSIGNALED(status) ? fmt::format("was killed by signal {}", WTERMSIG(status))
                                               : fmt::format("exited with status {}", WEXITSTATUS(status)),
                           workers_log().string()));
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

QueueWorkers::QueueWorkers() : locks_(open_file(queue_folder() / "waiters", O_RDWR | O_CREAT)) {}

std::optional<int> QueueWorkers::pid(int64_t batch) const {
    struct flock lock = batch_lock(batch);
    if (::fcntl(locks_.get(), F_OFD_GETLK, &lock) != 0)
        throw std::system_error(errno, std::generic_category(), "Cannot look for the queue's workers");
    return lock.l_type == F_UNLCK ? std::nullopt : std::optional<int>(lock.l_pid);
}

int QueueWorkers::start_missing(const std::vector<QueueEntry>& entries) const {
    int started = 0;
    for (const QueueEntry& entry : entries) {
        if (!entry.waits_here() || pid(entry.batch)) continue;
        run_queue_action("wait", std::to_string(entry.batch), ProcessGroup::Daemon);
        // Wait for its lock, or the next command would start another worker with a different environment.
        for (int attempts = 0; !pid(entry.batch); ++attempts) {
            if (attempts == 3000) {
                throw std::runtime_error(
                    fmt::format("{} is queued, but its queue worker did not start. See {}; `reins queue "
                                "list` tries again.",
                                entry.name, workers_log().string()));
            }
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
        ++started;
    }
    return started;
}

void QueueWorkers::run_worker(int64_t batch) const {
    if (struct flock lock = batch_lock(batch); ::fcntl(locks_.get(), F_SETLK, &lock) != 0) return;
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(500))) {
        std::vector<QueueEntry> entries;
        std::vector<const QueueEntry*> own;
        {
            const Descriptor lock = lock_queue();
            entries = read_entries();
            update_children(entries);
            for (const QueueEntry& entry : entries) {
                if (entry.batch == batch && entry.waits_here()) own.push_back(&entry);
            }
            if (own.empty()) return;
            restore_entry_environment(*own.front());
            start_missing(entries);  // an earlier entry with no worker would block this one
        }
        const QueueScheduler scheduler(entries);
        const auto next = std::ranges::find_if(
            own, [&](const QueueEntry* entry) { return scheduler.decide(*entry).waits_for.empty(); });
        if (next != own.end()) start_in_subprocess(**next);
    }
}

}  // namespace reins
