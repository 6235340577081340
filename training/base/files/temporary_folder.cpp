#include "base/files/temporary_folder.h"

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace reins {

TemporaryFolder::TemporaryFolder(const fs::path& prefix) {
    std::string name = prefix.string() + "XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) {
        const int cause = errno;
        throw std::system_error(cause, std::generic_category(),
                                "Cannot create a folder in " + prefix.parent_path().string());
    }
    path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    if (!path_.empty()) fs::remove_all(path_, ignored);
}

}  // namespace reins
