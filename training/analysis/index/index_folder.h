// Where a run's index lies, who is using it, and when it is deleted.
#pragma once

#include <memory>

#include "base/files/files.h"

namespace reins::index {

// While this lives, no program deletes the folder.
class IndexFolder {
public:
    // The run's folder in the cache, or null if the cache cannot be written. It also deletes the indexes that
    // are due. With `afresh` it is emptied first, and null if another program is using it.
    static std::unique_ptr<IndexFolder> in_cache(const fs::path& run, bool afresh);
    // For this program alone, and deleted with this.
    static std::unique_ptr<IndexFolder> temporary();

    IndexFolder(fs::path folder, Descriptor lock, bool is_temporary)
        : folder_(std::move(folder)), lock_(std::move(lock)), is_temporary_(is_temporary) {}
    IndexFolder(const IndexFolder&) = delete;
    IndexFolder& operator=(const IndexFolder&) = delete;
    ~IndexFolder();

    fs::path database() const { return folder_ / "index.sqlite"; }
    bool is_temporary() const { return is_temporary_; }

private:
    fs::path folder_;
    Descriptor lock_;
    bool is_temporary_;
};

}  // namespace reins::index
