#include "base/hardware/host_memory.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

namespace reins {

int64_t total_host_memory() {
    const int64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    int64_t limit = 0;
    return std::ifstream("/sys/fs/cgroup/memory.max") >> limit ? std::min(limit, installed) : installed;
}

int64_t free_host_memory() {
    int64_t free = total_host_memory();
    std::ifstream info("/proc/meminfo");
    for (std::string name; info >> name; info.ignore(std::numeric_limits<std::streamsize>::max(), '\n')) {
        if (int64_t kilobytes = 0; name == "MemAvailable:" && info >> kilobytes) free = 1024 * kilobytes;
    }
    int64_t limit = 0;
    int64_t used = 0;
    std::string first;
    // The first entry of memory.stat is anonymous memory, which excludes the page cache.
    if (std::ifstream("/sys/fs/cgroup/memory.max") >> limit &&
        std::ifstream("/sys/fs/cgroup/memory.stat") >> first >> used)
        free = std::min(free, std::max<int64_t>(0, limit - used));
    return free;
}

}  // namespace reins
