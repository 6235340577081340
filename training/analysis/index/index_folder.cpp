#include "analysis/index/index_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <vector>

#include "analysis/index/chunk.h"
#include "base/process/process.h"

namespace reins::index {
namespace {

// Increment this when the stored format changes. Older indexes are then unused, and eventually deleted.
constexpr int kIndexFormat = 3;
constexpr uintmax_t kMaxCacheBytes = 20'000'000'000;
constexpr std::chrono::days kMaxUnusedTime(30);
// Holds the host name and the run's path. A lock on it means "in use", and its mtime is the last use.
constexpr const char* kOwnerFile = "owner";
constexpr const char* kTemporaryPrefix = "reins-index-";

void delete_unless_used(const fs::path& folder) {
    const Descriptor owner(::open((folder / kOwnerFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    struct stat info {};
    if (!owner || ::flock(owner.get(), LOCK_EX | LOCK_NB) != 0 || ::fstat(owner.get(), &info) != 0 ||
        info.st_nlink == 0)
        return;
    // Delete the owner file last: a new user blocks on its lock until the rest is gone.
    std::error_code ignored;
    for (const auto& file : fs::directory_iterator(folder, ignored)) {
        if (file.path().filename() != kOwnerFile) fs::remove(file, ignored);
    }
    fs::remove(folder / kOwnerFile, ignored);
    fs::remove(folder, ignored);
}

bool is_orphaned(const fs::path& folder) {
    std::ifstream owner(folder / kOwnerFile);
    std::string host;
    std::string run;
    std::error_code unknown;
    return std::getline(owner, host) && std::getline(owner, run, '\0') && host == host_name() &&
           !fs::exists(run, unknown) && !unknown;
}

void prune_indexes(const fs::path& cache) {
    struct CachedIndex {
        fs::path folder;
        fs::file_time_type used;
        uintmax_t bytes = 0;
    };
    std::vector<CachedIndex> all;
    std::error_code failed;
    for (const auto& folder : fs::directory_iterator(cache, failed)) {
        CachedIndex cached{folder, fs::last_write_time(folder.path() / kOwnerFile, failed)};
        if (failed) continue;
        for (const auto& file : fs::directory_iterator(folder, failed)) {
            const uintmax_t bytes = file.file_size(failed);
            if (!failed) cached.bytes += bytes;
        }
        all.push_back(std::move(cached));
    }
    std::ranges::sort(all, std::greater(), &CachedIndex::used);
    uintmax_t total = 0;
    for (const CachedIndex& cached : all) {
        if (total + cached.bytes > kMaxCacheBytes ||
            fs::file_time_type::clock::now() - cached.used > kMaxUnusedTime || is_orphaned(cached.folder)) {
            delete_unless_used(cached.folder);
        } else {
            total += cached.bytes;
        }
    }
}

// Deletes the temporary indexes that this user's killed processes left. Skips new ones, which may not be
// locked yet.
void delete_abandoned(const fs::path& parent) {
    constexpr int min_age_seconds = 60;
    std::error_code ignored;
    for (const auto& folder : fs::directory_iterator(parent, ignored)) {
        struct stat info {};
        if (folder.path().filename().string().starts_with(kTemporaryPrefix) &&
            ::lstat(folder.path().c_str(), &info) == 0 && S_ISDIR(info.st_mode) &&
            info.st_uid == ::getuid() && std::time(nullptr) - info.st_mtime > min_age_seconds &&
            fs::exists(folder.path() / kOwnerFile, ignored))
            delete_unless_used(folder);
    }
}

// Retries, since another process can delete the folder between any two of these calls.
Descriptor lock_folder_shared(const fs::path& folder, const std::string& owner_text) {
    for (int tries = 0; tries < 10; ++tries) {
        ::mkdir(folder.c_str(), 0700);
        Descriptor owner(::open((folder / kOwnerFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
        struct stat info {};
        if (owner && ::flock(owner.get(), LOCK_SH) == 0 && ::fstat(owner.get(), &info) == 0 &&
            info.st_nlink > 0 &&
            ::pwrite(owner.get(), owner_text.data(), owner_text.size(), 0) == std::ssize(owner_text))
            return owner;
    }
    return {};
}

}  // namespace

std::unique_ptr<IndexFolder> IndexFolder::in_cache(const fs::path& run, bool rebuild) {
    // Keyed by host too: SQLite's write-ahead log cannot be shared between machines, but a home folder often
    // is.
    const std::string owner_text = host_name() + '\n' + fs::weakly_canonical(run).string();
    const fs::path cache = cache_folder() / "index";
    const fs::path folder = cache / fmt::format("{:016x}-{}", text_key(owner_text), kIndexFormat);
    std::error_code ignored;
    fs::create_directories(cache, ignored);
    if (rebuild) {
        delete_unless_used(folder);
        if (fs::exists(folder, ignored)) return nullptr;
    }
    Descriptor lock = lock_folder_shared(folder, owner_text);
    if (!lock) return nullptr;
    prune_indexes(cache);
    return std::make_unique<IndexFolder>(folder, std::move(lock), false);
}

std::unique_ptr<IndexFolder> IndexFolder::temporary() {
    const fs::path parent = fs::temp_directory_path();
    delete_abandoned(parent);
    std::string name = (parent / kTemporaryPrefix).string() + "XXXXXX";
    Descriptor lock =
        ::mkdtemp(name.data()) != nullptr ? lock_folder_shared(name, host_name()) : Descriptor();
    if (!lock) {
        throw std::system_error(errno, std::generic_category(),
                                fmt::format("Cannot keep the sample index in {} or {}",
                                            cache_folder().string(), parent.string()));
    }
    return std::make_unique<IndexFolder>(name, std::move(lock), true);
}

IndexFolder::~IndexFolder() {
    std::error_code ignored;
    if (is_temporary_) fs::remove_all(folder_, ignored);
}

}  // namespace reins::index
