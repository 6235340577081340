// One model's or dataset's folder in the Hugging Face cache, in the layout that the Python tools use.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/files/files.h"

namespace reins {

bool is_hexadecimal(std::string_view text, size_t digits);
inline bool is_commit(std::string_view revision) {
    return is_hexadecimal(revision, 40);
}

bool is_hub_name(const std::string& name);  // "name" or "owner/name"

enum class Repository { Model, Dataset };

// Whether an environment variable is true, as huggingface_hub parses it.
bool is_env_true(const char* variable);
// The variable that forbids requests, such as HF_HUB_OFFLINE. Empty if none does.
std::string offline_variable(Repository kind = Repository::Model);
// The path in a variable, with ~ and $NAME expanded as huggingface_hub does.
fs::path path_from_environment(const char* variable);

fs::path hugging_face_home();  // $HF_HOME, else huggingface in the user's cache folder
fs::path hub_cache_root();     // $HF_HUB_CACHE, else hub in that folder

class HubCache {
public:
    explicit HubCache(const std::string& model, Repository kind = Repository::Model);

    // The commit that `revision` pointed to when it was last fetched.
    std::optional<std::string> commit_of(const std::string& revision) const;
    void record_commit(const std::string& revision, const std::string& commit) const;

    fs::path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }
    fs::path blob(const std::string& checksum) const { return folder_ / "blobs" / checksum; }
    void link(const std::string& commit, const std::string& file, const std::string& checksum) const;

    // Files that a commit is known not to have.
    bool is_absent(const std::string& commit, const std::string& file) const;
    void record_absent(const std::string& commit, const std::string& file) const;

    // All files of a commit, kept so that a pattern or a split needs no request the next time.
    std::optional<std::set<std::string>> listing(const std::string& commit) const;
    void record_listing(const std::string& commit, const std::set<std::string>& files) const;

    // Locks a blob for writing until the descriptor closes. Empty while another process has the lock.
    Descriptor try_lock(const std::string& checksum) const;

private:
    fs::path folder_;
};

}  // namespace reins
