#include "hub/hub_cache.h"

#include <fcntl.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <system_error>

namespace reins {
namespace {

// The Python tools expand "~" in these variables, so both must mean the same folder by it.
fs::path folder_from_environment(const char* variable) {
    const std::string value = environment(variable);
    return value.starts_with("~/") ? environment("HOME") + value.substr(1) : value;
}

}  // namespace

fs::path hub_cache_root() {
    for (const char* variable : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}) {
        fs::path chosen = folder_from_environment(variable);
        if (!chosen.empty()) return chosen;
    }
    return hugging_face_home() / "hub";
}

bool stays_inside(std::string_view name) {
    const fs::path path(name);
    return !name.empty() && path.is_relative() && name.find('\0') == std::string_view::npos &&
           std::none_of(path.begin(), path.end(),
                        [](const fs::path& part) { return part.empty() || part == "." || part == ".."; });
}

bool is_hexadecimal(std::string_view text, size_t digits) {
    return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_hub_name(const std::string& name) {
    constexpr const char* allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./";
    return stays_inside(name) && !name.starts_with('.') && std::ranges::count(name, '/') <= 1 &&
           name.find_first_not_of(allowed) == std::string::npos && name.find("--") == std::string::npos;
}

bool hub_is_switched_off() {
    const std::string value = environment("HF_HUB_OFFLINE");
    return std::ranges::any_of(std::array{"1", "on", "yes", "true"},
                               [&](const char* yes) { return ::strcasecmp(value.c_str(), yes) == 0; });
}

fs::path hugging_face_home() {
    const fs::path chosen = folder_from_environment("HF_HOME");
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
    std::error_code unsupported;
    fs::create_symlink(blob(checksum).lexically_relative(entry.parent_path()), entry, unsupported);
    // Some shared drives have no links.
    if (unsupported && !fs::exists(entry)) fs::rename(blob(checksum), entry);
}

bool HubCache::is_absent(const std::string& commit, const std::string& file) const {
    return fs::exists(folder_ / ".no_exist" / commit / file);
}

void HubCache::record_absent(const std::string& commit, const std::string& file) const {
    // The mark only saves a request, so a read-only cache may go without it.
    const fs::path mark = folder_ / ".no_exist" / commit / file;
    std::error_code read_only;
    fs::create_directories(mark.parent_path(), read_only);
    const Descriptor created(::open(mark.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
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
    // Python may delete the file as it lets go, and a lock on a deleted file keeps nobody out.
    struct stat status {};
    if (::fstat(lock.get(), &status) == 0 && status.st_nlink == 0) return {};
    return lock;
}

}  // namespace reins
