#include "control/remote/copies.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/files/file_lock.h"
#include "base/problem.h"
#include "formats/checksum.h"
#include "schema/hosts/python_sources.h"

namespace reins {
namespace {

// The settings form runs preflight after every edit, so a large file's hash is cached until the file changes.
std::string cached_sha256(const fs::path& file) {
    constexpr off_t large = off_t{16} << 20;
    struct stat info {};
    if (::stat(file.c_str(), &info) != 0 || info.st_size < large) return sha256_of_file(file);
    const std::string version =
        fmt::format("{} {} {}.{} ", info.st_ino, info.st_size, info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
    const fs::path note = cache_folder() / "hashes" / sha256_of_text(file.string());
    if (const std::string noted = last_lines(note, 1); noted.starts_with(version))
        return noted.substr(version.size());
    std::string sha256 = sha256_of_file(file);
    try {
        fs::create_directories(note.parent_path());
        write_file_atomically(note, version + sha256);
    } catch (const std::system_error&) {
        // The cache is only an optimization.
    }
    return sha256;
}

bool escapes_folder(const fs::path& relative) {
    return relative.is_absolute() || std::count(relative.begin(), relative.end(), "..") > 0;
}

}  // namespace

std::vector<FileCopy> plan_copies(const ConfigPath& path) {
    const std::vector<fs::path> files = files_to_copy(path);
    const fs::path root = common_folder(files);
    std::vector<FileCopy> copies;
    // Identical code from two projects gets separate folders, since a resume looks up where its copy came
    // from.
    std::string listing = path.is_python ? path.text() : "";
    for (const fs::path& file : files) {
        copies.push_back({file, file.lexically_relative(root), static_cast<int64_t>(fs::file_size(file)),
                          cached_sha256(file)});
        listing += copies.back().sha256 + copies.back().relative_path.string() + '\0';
    }
    const std::string folder = sha256_of_text(listing).substr(0, 16);
    for (FileCopy& copy : copies) copy.relative_path = folder / copy.relative_path;
    return copies;
}

fs::path copies_folder() {
    return data_folder() / "copies";
}

void create_copies_folder() {
    if (fs::create_directories(copies_folder())) fs::permissions(copies_folder(), fs::perms::owner_all);
}

void remember_origin(const FileCopy& copy) {
    const fs::path folder = data_folder() / "sent";
    fs::create_directories(folder);
    write_file_atomically(folder / sha256_of_text(copy.relative_path.string()), copy.source.string());
}

std::optional<fs::path> origin_of(const fs::path& relative_path) {
    const fs::path note = data_folder() / "sent" / sha256_of_text(relative_path.string());
    return fs::exists(note) ? std::optional<fs::path>(read_file(note)) : std::nullopt;
}

void store_copy(
    const FileCopy& copy,
    const std::function<void(int64_t from, const Descriptor& into, const fs::path& name)>& fetch) {
    if (escapes_folder(copy.relative_path))
        throw InputError("", copy.relative_path.string() + " is outside the folder of copies.", "");
    const fs::path file = copies_folder() / copy.relative_path;
    const auto is_present = [&] { return fs::exists(file) && cached_sha256(file) == copy.sha256; };
    if (is_present()) return;
    create_copies_folder();
    fs::create_directories(file.parent_path());
    const fs::path part = file.parent_path() / ("." + copy.sha256 + ".part");
    // Another call may be copying the same file.
    const Descriptor lock = wait_for_lock(part);
    if (std::error_code ignored; is_present()) {
        fs::remove(part, ignored);
        return;
    }
    const Descriptor into = open_file(part, O_WRONLY | O_CREAT | O_APPEND);
    fetch(std::min(static_cast<int64_t>(fs::file_size(part)), copy.size), into, file);
    if (sha256_of_file(part) != copy.sha256) {
        fs::resize_file(part, 0);
        throw std::runtime_error(file.filename().string() + " changed while it was copied. Try again.");
    }
    sync_to_disk(part);
    fs::rename(part, file);
}

}  // namespace reins
