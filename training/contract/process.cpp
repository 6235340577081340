#include "contract/process.h"

#include <fstream>
#include <string>

namespace reins {

ProcessState process_state(int pid) {
    std::string stat;
    std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), stat);
    // The state's letter follows the name, which may hold anything.
    const size_t name_end = stat.rfind(") ");
    if (name_end == std::string::npos || stat[name_end + 2] == 'Z') return ProcessState::Gone;
    return stat[name_end + 2] == 'T' ? ProcessState::Suspended : ProcessState::Live;
}

}  // namespace reins
