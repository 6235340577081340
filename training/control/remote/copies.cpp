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

// The form checks after every edit, so a large file's hash is kept for as long as the file is unchanged.
std::string remembered_sha256(const fs::path& file) {
    constexpr off_t large = off_t{16} << 20;
    struct stat about {};
    if (::stat(file.c_str(), &about) != 0 || about.st_size < large) return sha256_of_file(file);
    const std::string version =
        fmt::format("{} {} {}.{} ", about.st_ino, about.st_size, about.st_ctim.tv_sec, about.st_ctim.tv_nsec);
    const fs::path note = cache_folder() / "hashes" / sha256_of_text(file.string());
    if (const std::string noted = last_lines(note, 1); noted.starts_with(version))
        return noted.substr(version.size());
    std::string sha256 = sha256_of_file(file);
    try {
        fs::create_directories(note.parent_path());
        write_file_atomically(note, version + sha256);
    } catch (const std::system_error&) {
        // With no cache it is only slower.
    }
    return sha256;
}

bool leaves_its_folder(const fs::path& relative) {
    return relative.is_absolute() || std::count(relative.begin(), relative.end(), "..") > 0;
}

}  // namespace

std::vector<FileCopy> plan_copies(const NamedPath& path) {
    const std::vector<fs::path> files = files_to_copy(path);
    const fs::path root = common_folder(files);
    std::vector<FileCopy> copies;
    // Equal code of two projects stays apart, since a resume asks where its copy came from.
    std::string listing = path.is_python ? path.text() : "";
    for (const fs::path& file : files) {
        copies.push_back({file, file.lexically_relative(root), static_cast<int64_t>(fs::file_size(file)),
                          remembered_sha256(file)});
        listing += copies.back().sha256 + copies.back().place.string() + '\0';
    }
    const std::string folder = sha256_of_text(listing).substr(0, 16);
    for (FileCopy& copy : copies) copy.place = folder / copy.place;
    return copies;
}

fs::path copies_folder() {
    return data_folder() / "copies";
}

void remember_origin(const FileCopy& copy) {
    const fs::path folder = data_folder() / "sent";
    fs::create_directories(folder);
    write_file_atomically(folder / sha256_of_text(copy.place.string()), copy.source.string());
}

std::optional<fs::path> origin_of(const fs::path& place) {
    const fs::path note = data_folder() / "sent" / sha256_of_text(place.string());
    return fs::exists(note) ? std::optional<fs::path>(read_file(note)) : std::nullopt;
}

void keep_copy(const FileCopy& copy,
               const std::function<void(int64_t from, const Descriptor& into, const fs::path& name)>& fetch) {
    if (leaves_its_folder(copy.place))
        throw InputError("", copy.place.string() + " is outside the folder of copies.", "");
    const fs::path file = copies_folder() / copy.place;
    const auto is_there = [&] { return fs::exists(file) && remembered_sha256(file) == copy.sha256; };
    if (is_there()) return;
    if (fs::create_directories(copies_folder())) fs::permissions(copies_folder(), fs::perms::owner_all);
    fs::create_directories(file.parent_path());
    const fs::path part = file.parent_path() / ("." + copy.sha256 + ".part");
    // Another call may be copying the same file.
    const Descriptor lock = wait_for_lock(part);
    if (std::error_code ignored; is_there()) {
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
