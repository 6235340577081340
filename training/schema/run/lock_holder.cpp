#include "schema/run/lock_holder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "base/json/json_limits.h"
#include "base/process/process.h"

namespace reins {
namespace {

constexpr std::array kFileCommands = {"checkpoint", "pause", "resume", "set", "stop"};

// Reopening is marked by unlocking the lock's second byte. The mark needs no disk space, and disappears when
// its holder exits.
struct flock reopening_gap(short type) {
    struct flock gap {};
    gap.l_type = type;
    gap.l_whence = SEEK_SET;
    gap.l_start = 1;
    gap.l_len = 1;
    return gap;
}

}  // namespace

void mark_as_reopening(const Descriptor& lock) {
    struct flock gap = reopening_gap(F_UNLCK);
    ::fcntl(lock.get(), F_OFD_SETLK, &gap);
}

bool is_reopening(const RunFolder& run) {
    const Descriptor file(::open(run.file("lock").c_str(), O_RDONLY | O_CLOEXEC));
    struct flock gap = reopening_gap(F_WRLCK);
    // Checks the lock before and after, since a lock taken or released in between would look like the gap.
    return file && run.is_locked() && ::fcntl(file.get(), F_OFD_GETLK, &gap) == 0 && gap.l_type == F_UNLCK &&
           run.is_locked();
}

void mark_as_supervised(const Descriptor& lock) {
    const std::string pid_namespace = pid_namespace_id() + "\n";
    if (::ftruncate(lock.get(), 0) == 0 &&
        ::pwrite(lock.get(), pid_namespace.data(), pid_namespace.size(), 0) > 0)
        ::fdatasync(lock.get());
    struct flock gap = reopening_gap(F_WRLCK);
    ::fcntl(lock.get(), F_OFD_SETLK, &gap);
}

bool is_supervised_here(const RunFolder& run) {
    std::string pid_namespace;
    std::getline(std::ifstream(run.file("lock")), pid_namespace);
    return pid_namespace.empty() || pid_namespace == pid_namespace_id();
}

fs::path command_file(const RunFolder& run, const std::string& command) {
    return run.file("asked-to-" + command);
}

std::vector<std::string> requested_commands(const RunFolder& run) {
    std::vector<std::string> commands;
    struct stat status_file {};
    if (::stat(run.status().c_str(), &status_file) != 0) return commands;
    for (const char* command : kFileCommands) {
        // Compares owners with a file that the supervisor wrote, since a file server may remap user IDs.
        if (struct stat file{};
            ::lstat(command_file(run, command).c_str(), &file) == 0 && file.st_uid == status_file.st_uid)
            commands.emplace_back(command);
    }
    return commands;
}

Json requested_settings(const RunFolder& run) {
    std::string line;
    std::getline(std::ifstream(command_file(run, "set")), line);
    return json_or_discarded(line);
}

void remove_command_files(const RunFolder& run) {
    for (const char* command : kFileCommands) ::unlink(command_file(run, command).c_str());
}

void refresh_folder(const fs::path& folder) {
    const Descriptor opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

}  // namespace reins
