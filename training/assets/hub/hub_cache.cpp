#include "assets/hub/hub_cache.h"

#include <fcntl.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <regex>
#include <system_error>

#include "base/json/json_limits.h"

namespace reins {

fs::path path_from_environment(const char* variable) {
    static const std::regex reference(R"(\$(\w+)|\$\{([^}]*)\})");
    std::string rest = environment(variable);
    if (rest == "~" || rest.starts_with("~/")) rest.replace(0, 1, environment("HOME"));
    std::string path;
    for (std::smatch match; std::regex_search(rest, match, reference); rest = match.suffix()) {
        const std::string value = environment((match.str(1) + match.str(2)).c_str());
        path += match.prefix().str() + (value.empty() ? match.str() : value);
    }
    return path + rest;
}

fs::path hub_cache_root() {
    for (const char* variable : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}) {
        fs::path chosen = path_from_environment(variable);
        if (!chosen.empty()) return chosen;
    }
    return hugging_face_home() / "hub";
}

bool is_hexadecimal(std::string_view text, size_t digits) {
    return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_hub_name(const std::string& name) {
    constexpr const char* allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./";
    return is_contained_path(name) && !name.starts_with('.') && std::ranges::count(name, '/') <= 1 &&
           name.find_first_not_of(allowed) == std::string::npos && name.find("--") == std::string::npos;
}

bool is_env_true(const char* variable) {
    const std::string value = environment(variable);
    return std::ranges::any_of(std::array{"1", "on", "yes", "true"},
                               [&](const char* yes) { return ::strcasecmp(value.c_str(), yes) == 0; });
}

// HF_HUB_OFFLINE=0 overrides TRANSFORMERS_OFFLINE.
std::string offline_variable(Repository kind) {
    const char* own = kind == Repository::Dataset ? "HF_DATASETS_OFFLINE" : "HF_HUB_OFFLINE";
    if (is_env_true(own)) return own;
    const char* variable = environment("HF_HUB_OFFLINE").empty() ? "TRANSFORMERS_OFFLINE" : "HF_HUB_OFFLINE";
    return is_env_true(variable) ? variable : "";
}

fs::path hugging_face_home() {
    const fs::path chosen = path_from_environment("HF_HOME");
    return chosen.empty() ? cache_folder().parent_path() / "huggingface" : chosen;
}

HubCache::HubCache(const std::string& model, Repository kind) {
    std::string name = kind == Repository::Model ? "models" : "datasets";
    for (const fs::path& part : fs::path(model)) name.append("--").append(part.string());
    folder_ = fs::absolute(hub_cache_root() / name);
}

std::optional<std::string> HubCache::commit_of(const std::string& revision) const {
    if (is_commit(revision)) return revision;
    std::string commit = last_lines(folder_ / "refs" / revision, 1);
    if (!is_commit(commit)) return std::nullopt;
    return commit;
}

void HubCache::record_commit(const std::string& revision, const std::string& commit) const {
    if (commit_of(revision) == commit) return;
    const fs::path ref = folder_ / "refs" / revision;
    fs::create_directories(ref.parent_path());
    write_file_atomically(ref, commit);
}

void HubCache::link(const std::string& commit, const std::string& file, const std::string& checksum) const {
    const fs::path entry = snapshot(commit) / file;
    if (fs::exists(entry)) return;
    fs::create_directories(entry.parent_path());
    fs::remove(entry);  // a link whose blob was deleted
    if (is_env_true("HF_HUB_DISABLE_SYMLINKS")) return fs::rename(blob(checksum), entry);
    std::error_code unsupported;
    fs::create_symlink(blob(checksum).lexically_relative(entry.parent_path()), entry, unsupported);
    // Some shared drives have no links.
    if (unsupported && !fs::exists(entry)) fs::rename(blob(checksum), entry);
}

bool HubCache::is_absent(const std::string& commit, const std::string& file) const {
    return fs::exists(folder_ / ".no_exist" / commit / file);
}

void HubCache::record_absent(const std::string& commit, const std::string& file) const {
    // The marker only saves a request, so a read-only cache can do without it.
    const fs::path marker = folder_ / ".no_exist" / commit / file;
    std::error_code read_only;
    fs::create_directories(marker.parent_path(), read_only);
    const Descriptor created(::open(marker.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
}

std::optional<std::set<std::string>> HubCache::listing(const std::string& commit) const {
    const fs::path file = folder_ / "listings" / commit;
    if (!fs::exists(file)) return std::nullopt;
    const Json names = json_or_discarded(read_file(file));
    const auto is_name = [](const Json& name) { return name.is_string(); };
    if (!names.is_array() || !std::all_of(names.begin(), names.end(), is_name)) return std::nullopt;
    return names.get<std::set<std::string>>();
}

void HubCache::record_listing(const std::string& commit, const std::set<std::string>& files) const {
    if (listing(commit) == files) return;
    fs::create_directories(folder_ / "listings");
    write_file_atomically(folder_ / "listings" / commit, to_line(files));
}

Descriptor HubCache::try_lock(const std::string& checksum) const {
    const fs::path file = folder_.parent_path() / ".locks" / folder_.filename() / (checksum + ".lock");
    fs::create_directories(file.parent_path());
    Descriptor lock = open_file(file, O_RDWR | O_CREAT);
    if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
        const int cause = errno;
        if (cause == EWOULDBLOCK || cause == EINTR) return {};
        throw std::system_error(cause, std::generic_category(), "Cannot lock " + file.string());
    }
    // Python may delete the file when it unlocks, and a lock on a deleted file excludes nobody.
    struct stat status {};
    if (::fstat(lock.get(), &status) == 0 && status.st_nlink == 0) return {};
    return lock;
}

}  // namespace reins
