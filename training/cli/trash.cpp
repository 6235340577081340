#include "cli/trash.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ctime>

#include "assets/hub/http_request.h"
#include "base/problem.h"

namespace reins {
namespace {

dev_t device_of(const fs::path& path) {
    struct stat file_stat {};
    return ::stat(path.c_str(), &file_stat) == 0 ? file_stat.st_dev : 0;
}

fs::path mount_point_of(fs::path folder) {
    while (folder.has_relative_path() && device_of(folder.parent_path()) == device_of(folder))
        folder = folder.parent_path();
    return folder;
}

// The candidate trash folders, in the order to try them.
std::vector<fs::path> trashes_for(const fs::path& folder) {
    const fs::path top = mount_point_of(folder.parent_path());
    const std::string user = std::to_string(::getuid());
    std::error_code ignored;
    fs::create_directories(data_folder(), ignored);
    std::vector<fs::path> trashes{data_folder().parent_path() / "Trash"};
    const fs::file_status shared = fs::symlink_status(top / ".Trash", ignored);
    if (fs::is_directory(shared) && (shared.permissions() & fs::perms::sticky_bit) != fs::perms::none)
        trashes.push_back(top / ".Trash" / user);
    trashes.push_back(top / (".Trash-" + user));
    return trashes;
}

// Throws std::system_error, leaving no entry in the trash.
fs::path move_into(const fs::path& trash, const fs::path& folder) {
    for (const fs::path& part : {trash, trash / "files", trash / "info"}) {
        if (::mkdir(part.c_str(), 0700) != 0 && errno != EEXIST)
            throw std::system_error(errno, std::generic_category());
    }
    if (struct stat file_stat{}; ::stat(trash.c_str(), &file_stat) != 0 || file_stat.st_uid != ::getuid())
        throw std::system_error(EPERM, std::generic_category());
    constexpr size_t max_name_length = 200;
    for (int number = 1;; ++number) {
        const std::string name = folder.filename().string().substr(0, max_name_length) +
                                 (number == 1 ? "" : fmt::format(".{}", number));
        const fs::path info = trash / "info" / (name + ".trashinfo");
        fs::path destination = trash / "files" / name;
        if (fs::exists(fs::symlink_status(destination)) || fs::exists(fs::symlink_status(info))) continue;
        // Creating the info file reserves the name.
        const Descriptor claim = open_file(info, O_WRONLY | O_CREAT | O_EXCL);
        try {
            write_all(claim,
                      fmt::format("[Trash Info]\nPath={}\nDeletionDate={:%Y-%m-%dT%H:%M:%S}\n",
                                  percent_encode_path(folder), fmt::localtime(std::time(nullptr))),
                      info);
            fs::rename(folder, destination);
            return destination;
        } catch (const std::system_error&) {
            ::unlink(info.c_str());
            throw;
        }
    }
}

}  // namespace

fs::path move_to_trash(const fs::path& folder) {
    std::string failures;
    for (const fs::path& trash : trashes_for(folder)) {
        try {
            return move_into(trash, folder);
        } catch (const std::system_error& error) {
            failures += fmt::format(" {}: {}.", trash.string(), error.code().message());
            // Only a folder on another file system belongs in another trash.
            if (device_of(trash) == device_of(folder) && error.code() != std::errc::cross_device_link) break;
        }
    }
    throw InputError("", fmt::format("{} cannot be moved to a trash.{}", folder.string(), failures),
                     "Reins never deletes a run permanently, so remove the folder yourself.");
}

}  // namespace reins
