// The folder that holds a run's index: its location, locking and cleanup.
#pragma once

#include <memory>

#include "base/files/files.h"

namespace reins::index {

// While this lives, no process deletes the folder.
class IndexFolder {
public:
    // The run's index folder in the cache, or null if the cache is not writable. Also prunes old indexes.
    // With `rebuild`, empties the folder first, and returns null if another process is using it.
    static std::unique_ptr<IndexFolder> in_cache(const fs::path& run, bool rebuild);
    // A folder private to this process, deleted with this object.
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
