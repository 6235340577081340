// One model's or dataset's place in the Hugging Face cache, in the layout that the Python tools use.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "contract/files.h"

namespace reins {

// Whether `name` is a relative path that cannot lead out of the folder it is joined to.
bool stays_inside(std::string_view name);
bool is_hexadecimal(std::string_view text, size_t digits);
inline bool is_commit(std::string_view revision) {
    return is_hexadecimal(revision, 40);
}

bool is_hub_name(const std::string& name);  // "name" or "owner/name"
bool hub_is_switched_off();                 // by HF_HUB_OFFLINE

enum class Repository { Model, Dataset };

fs::path hugging_face_home();  // $HF_HOME, else huggingface in the user's cache folder
fs::path hub_cache_root();     // $HF_HUB_CACHE, else hub in that folder

class HubCache {
public:
    explicit HubCache(const std::string& model, Repository kind = Repository::Model);

    // The commit that `revision` stood for when it was last fetched.
    std::optional<std::string> commit_of(const std::string& revision) const;
    void record_commit(const std::string& revision, const std::string& commit) const;

    fs::path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }
    fs::path blob(const std::string& checksum) const { return folder_ / "blobs" / checksum; }
    void link(const std::string& commit, const std::string& file, const std::string& checksum) const;

    // Files that a commit is known not to have.
    bool is_absent(const std::string& commit, const std::string& file) const;
    void record_absent(const std::string& commit, const std::string& file) const;

    // The right to write a blob, held until the descriptor closes. Empty while someone else has it.
    Descriptor try_lock(const std::string& checksum) const;

private:
    fs::path folder_;
};

}  // namespace reins
