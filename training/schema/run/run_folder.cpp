#include "schema/run/run_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <thread>

#include "base/problem.h"
#include "base/process/process.h"
#include "schema/run/lock_holder.h"
#include "schema/run/run_summary.h"
#include "schema/run/watched_run.h"

namespace reins {
namespace {

struct flock whole_file_lock() {
    struct flock lock {};
    lock.l_type = F_WRLCK;
    lock.l_whence = SEEK_SET;
    return lock;
}

// status.json is rewritten too often to sync, so a power cut can leave it empty. Nothing else depends on it.
Status stored_status(const RunFolder& run) {
    Status unknown{.name = run.root().filename(), .state = RunState::Starting};
    try {
        return status_from_json(read_json_file(run.status()));
    } catch (const Json::exception&) {
    } catch (const InputError&) {
    }
    if (run.is_locked()) return unknown;
    unknown.state = RunState::Failed;
    unknown.diagnosis = {
        std::nullopt,
        "status.json is missing or damaged, as after a power cut. Resume the run to continue "
        "from its last checkpoint."};
    return unknown;
}

Status without_supervisor(Status status) {
    status.state = RunState::Failed;
    status.socket.clear();
    status.pending.clear();
    status.download.reset();
    status.seconds_left.reset();
    for (RankStatus& rank : status.ranks) rank.state = RankState::Dead;
    status.diagnosis = {
        std::nullopt, fmt::format("The supervisor (process {}) was killed after step {}, and the ranks ended "
                                  "with it. Resume the run to continue from its last checkpoint.",
                                  status.pid, status.step)};
    return status;
}

Status while_suspended(Status status) {
    status.seconds_left.reset();
    for (RankStatus& rank : status.ranks) rank.state = RankState::Waiting;
    status.diagnosis = {std::nullopt,
                        fmt::format("The supervisor is suspended, as by Ctrl-Z, so the run "
                                    "makes no progress. Continue it with `fg` or `kill -CONT {}`.",
                                    status.pid)};
    return status;
}

// There is no supervisor yet, so there is no process, socket or rank to report.
Status while_reopening(Status ended) {
    ended.state = RunState::Starting;
    ended.pid = 0;
    ended.ranks.clear();
    ended.diagnosis.reset();
    return ended;
}

fs::path remembered_folder() {
    return data_folder() / "elsewhere";
}

std::vector<std::string> folders_titled(const std::string& title) {
    std::vector<std::string> folders;
    for (const RunFolder& run : known_runs()) {
        try {
            if (!title.empty() && read_label(run).title == title) folders.push_back(run.root());
        } catch (const InputError&) {
            // The run list already reports the damaged label.
        }
    }
    return folders;
}

}  // namespace

RunFolder::RunFolder(const fs::path& root) : path_(fs::weakly_canonical(fs::absolute(root))) {
    if (!path_.has_filename()) path_ = path_.parent_path();
}

RunFolder RunFolder::anchored_at(int descriptor) {
    RunFolder run;
    run.path_ = descriptor_path(descriptor);
    run.is_anchored_ = true;
    return run;
}

RunFolder RunFolder::anchored() const {
    return is_anchored_ ? *this : anchored_at(open_file(path_, O_PATH | O_DIRECTORY).release());
}

fs::path RunFolder::root() const {
    std::error_code ignored;
    return is_anchored_ ? fs::read_symlink(path_, ignored) : path_;
}

RunFolder RunFolder::open(const std::string& folder_or_name) {
    for (const fs::path& candidate : {fs::path(folder_or_name), runs_folder() / folder_or_name}) {
        if (candidate.empty() || !RunFolder(candidate).holds_run()) continue;
        RunFolder run(candidate);
        const Json manifest = read_json_file(run.manifest());
        const Json format = manifest.is_object() ? manifest.value("format", Json()) : Json();
        if (format.is_number_integer() && format <= kRunFormat) return run;
        throw InputError("",
                         fmt::format("{} has run format {}, and this Reins reads up to {}.",
                                     run.root().string(), format.dump(), kRunFormat),
                         "Upgrade Reins.");
    }
    const std::vector<std::string> titled = folders_titled(folder_or_name);
    if (titled.size() == 1) return open(titled.front());
    if (titled.size() > 1) {
        throw InputError("", fmt::format("{} runs are named \"{}\".", titled.size(), folder_or_name),
                         fmt::format("Pass one of their folders: {}.", fmt::join(titled, ", ")));
    }
    throw InputError("", fmt::format("There is no run at \"{}\".", folder_or_name),
                     "Pass a run's folder; `reins list` shows them.");
}

bool RunFolder::holds_run() const {
    std::error_code ignored;
    return fs::exists(manifest(), ignored) && fs::exists(config(), ignored);
}

// An open file description lock can be tested without taking it, is released when its holder dies, and works
// on NFS.
Descriptor RunFolder::try_lock(std::chrono::milliseconds timeout) const {
    constexpr std::chrono::milliseconds retry_interval(50);
    Descriptor opened = open_file(file("lock"), O_RDWR | O_CREAT);
    for (struct flock lock = whole_file_lock(); ::fcntl(opened.get(), F_OFD_SETLK, &lock) != 0;
         timeout -= retry_interval) {
        if (const int cause = errno; cause != EAGAIN && cause != EACCES)
            throw std::system_error(cause, std::generic_category(), "Cannot lock " + root().string());
        if (timeout < retry_interval) return {};
        std::this_thread::sleep_for(retry_interval);
    }
    return opened;
}

bool RunFolder::is_locked() const {
    const Descriptor opened(::open(file("lock").c_str(), O_RDONLY | O_CLOEXEC));
    struct flock lock = whole_file_lock();
    return opened && ::fcntl(opened.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

Status RunFolder::read_status() const {
    const bool reopening = is_reopening(*this);  // first, since the new status is stored before that ends
    Status stored = stored_status(*this);
    if (!stored.watched.empty()) return with_heartbeats(*this, std::move(stored));
    if (has_ended(stored.state)) return reopening ? while_reopening(std::move(stored)) : stored;
    if (is_locked()) {
        const bool suspended =
            process_state(stored.pid) == ProcessState::Suspended && is_supervised_here(*this);
        return suspended ? while_suspended(std::move(stored)) : stored;
    }
    stored = stored_status(*this);  // the run may have ended since the first read
    return has_ended(stored.state) ? stored : without_supervisor(std::move(stored));
}

void RunFolder::record_lost_supervisor(std::chrono::milliseconds timeout) const {
    const Descriptor lock = try_lock(timeout);
    if (!lock) return;
    const Status stored = stored_status(*this);
    if (has_ended(stored.state) || stored.pid == 0) return;
    const Status failed = without_supervisor(stored);
    const fs::path events = stream(Stream::Events);
    const std::string written = fs::exists(events) ? read_file(events) : "";
    write_all(open_file(events, O_WRONLY | O_APPEND | O_CREAT),
              (written.empty() || written.ends_with('\n') ? "" : "\n") +
                  to_line(make_event(failed.step, "diagnosis", failed.diagnosis->text, {{"rank", nullptr}})) +
                  to_line(make_event(failed.step, "state", "The run failed.", {{"state", "failed"}})),
              events);
    write_file_atomically(status(), to_pretty(to_json(failed)));
    std::error_code ignored;
    if (const fs::path socket = stored.socket; fs::is_socket(socket, ignored)) {
        for (const fs::path& leftover : {socket, socket.parent_path()}) fs::remove(leftover, ignored);
    }
}

RunName split_run_name(const std::string& name) {
    const auto is_run = [](const std::string& text) {
        return RunFolder(text).holds_run() || RunFolder(runs_folder() / text).holds_run() ||
               !folders_titled(text).empty();
    };
    const size_t at = name.rfind('@');
    if (at == std::string::npos || at == 0 || is_run(name) || !is_run(name.substr(0, at))) return {name, {}};
    return {name.substr(0, at), name.substr(at + 1)};
}

void remember_run(const RunFolder& run) {
    const fs::path root = run.root();
    if (root.parent_path() == RunFolder(runs_folder()).root()) return;
    // Being listed is a convenience: a read-only home folder must not stop a run.
    std::error_code ignored;
    fs::create_directories(remembered_folder(), ignored);
    const std::string name = fmt::format("{:016x}", std::hash<std::string>()(root.string()));
    fs::create_directory_symlink(root, remembered_folder() / name, ignored);
}

void forget_run(const RunFolder& run) {
    std::error_code ignored;
    for (const fs::directory_entry& link : fs::directory_iterator(remembered_folder(), ignored)) {
        if (link.is_symlink() && fs::equivalent(link, run.root(), ignored)) fs::remove(link);
    }
}

std::vector<RunFolder> known_runs() {
    std::set<fs::path> roots;
    for (const fs::path& folder : {runs_folder(), remembered_folder()}) {
        std::error_code ignored;
        for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
            if (!entry.is_directory(ignored)) continue;
            if (const RunFolder run(entry.path()); run.holds_run()) roots.insert(run.root());
        }
    }
    return {roots.begin(), roots.end()};
}

}  // namespace reins
