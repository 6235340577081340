// A folder that is removed, with its contents, when its owner goes out of scope.
#pragma once

#include <utility>

#include "base/files/files.h"

namespace reins {

class TemporaryFolder {
public:
    // Its path is `prefix` and six random characters, and only this user can enter it. Throws
    // std::system_error.
    explicit TemporaryFolder(const fs::path& prefix);
    TemporaryFolder(TemporaryFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
    TemporaryFolder& operator=(TemporaryFolder other) noexcept {
        std::swap(path_, other.path_);
        return *this;
    }
    ~TemporaryFolder();

    const fs::path& path() const { return path_; }

private:
    fs::path path_;
};

}  // namespace reins
