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

// Raise it when what is stored changes. Older indexes then go unused, and are deleted in time.
constexpr int kIndexFormat = 1;
constexpr uintmax_t kMostCacheBytes = 20'000'000'000;
constexpr std::chrono::days kLongestUnused(30);
// It holds the machine's name and the run's path. Its lock marks use, and its time the last use.
constexpr const char* kOwnerFile = "owner";
constexpr const char* kTemporaryPrefix = "reins-index-";

void delete_unless_used(const fs::path& folder) {
    const Descriptor owner(::open((folder / kOwnerFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    struct stat facts {};
    if (!owner || ::flock(owner.get(), LOCK_EX | LOCK_NB) != 0 || ::fstat(owner.get(), &facts) != 0 ||
        facts.st_nlink == 0)
        return;
    // The owner file goes last: a newcomer waits on it until the rest is gone.
    std::error_code ignored;
    for (const auto& file : fs::directory_iterator(folder, ignored)) {
        if (file.path().filename() != kOwnerFile) fs::remove(file, ignored);
    }
    fs::remove(folder / kOwnerFile, ignored);
    fs::remove(folder, ignored);
}

bool has_lost_its_run(const fs::path& folder) {
    std::ifstream owner(folder / kOwnerFile);
    std::string host;
    std::string run;
    std::error_code unknown;
    return std::getline(owner, host) && std::getline(owner, run, '\0') && host == host_name() &&
           !fs::exists(run, unknown) && !unknown;
}

void prune_indexes(const fs::path& cache) {
    struct Kept {
        fs::path folder;
        fs::file_time_type used;
        uintmax_t bytes = 0;
    };
    std::vector<Kept> all;
    std::error_code failed;
    for (const auto& folder : fs::directory_iterator(cache, failed)) {
        Kept kept{folder, fs::last_write_time(folder.path() / kOwnerFile, failed)};
        if (failed) continue;
        for (const auto& file : fs::directory_iterator(folder, failed)) {
            const uintmax_t bytes = file.file_size(failed);
            if (!failed) kept.bytes += bytes;
        }
        all.push_back(std::move(kept));
    }
    std::ranges::sort(all, std::greater(), &Kept::used);
    uintmax_t total = 0;
    for (const Kept& kept : all) {
        if (total + kept.bytes > kMostCacheBytes ||
            fs::file_time_type::clock::now() - kept.used > kLongestUnused || has_lost_its_run(kept.folder)) {
            delete_unless_used(kept.folder);
        } else {
            total += kept.bytes;
        }
    }
}

// The temporary indexes of this user's programs that were killed. A new one may not be locked yet.
void delete_abandoned(const fs::path& parent) {
    constexpr int least_age_seconds = 60;
    std::error_code ignored;
    for (const auto& folder : fs::directory_iterator(parent, ignored)) {
        struct stat facts {};
        if (folder.path().filename().string().starts_with(kTemporaryPrefix) &&
            ::lstat(folder.path().c_str(), &facts) == 0 && S_ISDIR(facts.st_mode) &&
            facts.st_uid == ::getuid() && std::time(nullptr) - facts.st_mtime > least_age_seconds &&
            fs::exists(folder.path() / kOwnerFile, ignored))
            delete_unless_used(folder);
    }
}

// Another program can delete the folder between any two of these calls.
Descriptor share_folder(const fs::path& folder, const std::string& owner_text) {
    for (int tries = 0; tries < 10; ++tries) {
        ::mkdir(folder.c_str(), 0700);
        Descriptor owner(::open((folder / kOwnerFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
        struct stat facts {};
        if (owner && ::flock(owner.get(), LOCK_SH) == 0 && ::fstat(owner.get(), &facts) == 0 &&
            facts.st_nlink > 0 &&
            ::pwrite(owner.get(), owner_text.data(), owner_text.size(), 0) == std::ssize(owner_text))
            return owner;
    }
    return {};
}

}  // namespace

std::unique_ptr<IndexFolder> IndexFolder::in_cache(const fs::path& run, bool afresh) {
    // SQLite's log cannot be shared between machines, and a home folder often is.
    const std::string owner_text = host_name() + '\n' + fs::weakly_canonical(run).string();
    const fs::path cache = cache_folder() / "index";
    const fs::path folder = cache / fmt::format("{:016x}-{}", text_key(owner_text), kIndexFormat);
    std::error_code ignored;
    fs::create_directories(cache, ignored);
    if (afresh) {
        delete_unless_used(folder);
        if (fs::exists(folder, ignored)) return nullptr;
    }
    Descriptor lock = share_folder(folder, owner_text);
    if (!lock) return nullptr;
    prune_indexes(cache);
    return std::make_unique<IndexFolder>(folder, std::move(lock), false);
}

std::unique_ptr<IndexFolder> IndexFolder::temporary() {
    const fs::path parent = fs::temp_directory_path();
    delete_abandoned(parent);
    std::string name = (parent / kTemporaryPrefix).string() + "XXXXXX";
    Descriptor lock = ::mkdtemp(name.data()) != nullptr ? share_folder(name, host_name()) : Descriptor();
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
