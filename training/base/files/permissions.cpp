#include "base/files/permissions.h"

#include <sys/stat.h>

namespace reins {
namespace {

// The rights that the readers of `source` may keep in a copy that belongs to `group`.
mode_t shared_rights(const fs::path& source, gid_t group) {
    mode_t rights = S_IRWXG | S_IRWXO;
    std::error_code gone;
    const fs::path real = fs::canonical(source, gone);
    for (fs::path path = real; path.has_relative_path(); path = path.parent_path()) {
        struct stat status {};
        if (::stat(path.c_str(), &status) != 0) continue;
        const mode_t needed = (path == real ? S_IROTH : 0) | (S_ISDIR(status.st_mode) ? S_IXOTH : 0);
        const bool for_others = (status.st_mode & needed) == needed;
        const bool for_group = status.st_gid == group ? (status.st_mode >> 3 & needed) == needed : for_others;
        rights &= (for_group ? S_IRWXG : 0) | (for_others ? S_IRWXO : 0);
    }
    return rights;
}

}  // namespace

void restrict_like(const fs::path& copy, const std::vector<fs::path>& sources) {
    struct stat status {};
    if (::stat(copy.c_str(), &status) != 0) return;
    mode_t mode = status.st_mode & ALLPERMS;
    for (const fs::path& source : sources)
        mode &= ~(S_IRWXG | S_IRWXO) | shared_rights(source, status.st_gid);
    if (mode != (status.st_mode & ALLPERMS)) ::chmod(copy.c_str(), mode);
}

}  // namespace reins
