#include "base/process/process.h"

#include <sys/utsname.h>

#include <filesystem>
#include <fstream>

namespace reins {

ProcessState process_state(int pid) {
    std::string stat;
    std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), stat);
    // The state letter follows the process name, which may contain any character.
    const size_t name_end = stat.rfind(") ");
    if (name_end == std::string::npos || stat[name_end + 2] == 'Z') return ProcessState::Gone;
    return stat[name_end + 2] == 'T' ? ProcessState::Suspended : ProcessState::Live;
}

std::string host_name() {
    utsname system{};
    ::uname(&system);
    return system.nodename;
}

std::string pid_namespace_id() {
    std::error_code ignored;
    return host_name() + " " + std::filesystem::read_symlink("/proc/self/ns/pid", ignored).string();
}

}  // namespace reins
