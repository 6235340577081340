#include "base/files/permissions.h"

#include <sys/stat.h>

namespace reins {
namespace {

// The group and other permission bits that a copy of `source` may keep, if `group` owns the copy.
mode_t allowed_permissions(const fs::path& source, gid_t group) {
    mode_t permissions = S_IRWXG | S_IRWXO;
    std::error_code ignored;
    const fs::path real = fs::canonical(source, ignored);
    for (fs::path path = real; path.has_relative_path(); path = path.parent_path()) {
        struct stat status {};
        if (::stat(path.c_str(), &status) != 0) continue;
        const mode_t needed = (path == real ? S_IROTH : 0) | (S_ISDIR(status.st_mode) ? S_IXOTH : 0);
        const bool for_others = (status.st_mode & needed) == needed;
        const bool for_group = status.st_gid == group ? (status.st_mode >> 3 & needed) == needed : for_others;
        permissions &= (for_group ? S_IRWXG : 0) | (for_others ? S_IRWXO : 0);
    }
    return permissions;
}

}  // namespace

void restrict_like(const fs::path& copy, const std::vector<fs::path>& sources) {
    struct stat status {};
    if (::stat(copy.c_str(), &status) != 0) return;
    mode_t mode = status.st_mode & ALLPERMS;
    for (const fs::path& source : sources)
        mode &= ~(S_IRWXG | S_IRWXO) | allowed_permissions(source, status.st_gid);
    if (mode != (status.st_mode & ALLPERMS)) ::chmod(copy.c_str(), mode);
}

bool is_private(const fs::path& source) {
    return (allowed_permissions(source, 0) & S_IRWXO) == 0;
}

}  // namespace reins
