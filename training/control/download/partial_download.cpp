#include "control/download/partial_download.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <vector>

#include "assets/adapters/adapter_files.h"
#include "base/problem.h"
#include "formats/checksum.h"
#include "schema/records/status.h"

namespace reins {

void require_free_destination(const fs::path& out) {
    const fs::file_status status = fs::symlink_status(out);
    if (!fs::exists(status) || (fs::is_directory(status) && fs::is_empty(out))) return;
    throw InputError("--out", out.string() + " exists and is not an empty folder.", "Choose a new folder.");
}

PartialDownload::PartialDownload(const fs::path& out, const std::string& source)
    : out_(out),
      folder_(out.parent_path() / (".reins-download-" + sha256_of_text(source).substr(0, 16))),
      files_(folder_ / "files") {
    std::error_code error;
    fs::create_directories(out.parent_path(), error);
    if (!error && ::mkdir(folder_.c_str(), S_IRWXU) != 0 && errno != EEXIST)
        error.assign(errno, std::generic_category());
    if (error) {
        throw InputError("--out",
                         fmt::format("Cannot write in {}: {}.", out.parent_path().string(), error.message()),
                         "Choose another folder.");
    }
    // In a shared folder, another user could have prepared this name, with links inside.
    if (struct stat info{};
        ::lstat(folder_.c_str(), &info) != 0 || !S_ISDIR(info.st_mode) || info.st_uid != ::geteuid()) {
        throw InputError("--out", folder_.string() + " is not a folder of yours.",
                         "Remove it, or choose another location.");
    }
    lock_ = open_file(folder_ / "lock", O_RDWR | O_CREAT);
    if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        throw InputError(
            "", fmt::format("The same download into {} is running already.", out.parent_path().string()),
            "Wait for it to finish.");
    }
}

int64_t PartialDownload::stored_bytes(const OfferedFile& offered) const {
    std::error_code absent;
    const uintmax_t size = fs::file_size(file(offered), absent);
    return absent ? 0 : static_cast<int64_t>(size);
}

void PartialDownload::prepare_for(const Offer& offer) {
    const fs::path version = folder_ / "version";
    if (!fs::exists(version) || read_file(version) != offer.version) fs::remove_all(files_);
    write_file_atomically(version, offer.version);
    fs::create_directories(files_);

    std::map<fs::path, uintmax_t> sizes;
    for (const OfferedFile& offered : offer.files) sizes[file(offered)] = offered.size;
    const std::vector<fs::path> stored(fs::recursive_directory_iterator(files_), {});
    // A folder's files come before it. An empty folder could pass for a checkpoint.
    for (auto path = stored.rbegin(); path != stored.rend(); ++path) {
        const fs::file_status status = fs::symlink_status(*path);
        const bool is_needed = fs::is_directory(status)
                                   ? !fs::is_empty(*path)
                                   : fs::is_regular_file(status) && sizes.contains(*path) &&
                                         fs::file_size(*path) <= sizes.at(*path);
        if (!is_needed) fs::remove(*path);
    }

    int64_t missing = 0;
    for (const OfferedFile& offered : offer.files) missing += offered.size - stored_bytes(offered);
    if (const auto free = static_cast<int64_t>(fs::space(files_).available); free < missing) {
        if (fs::is_empty(files_)) fs::remove_all(folder_);
        throw InputError("--out",
                         fmt::format("The download needs {} more, and {} has {} free.", format_bytes(missing),
                                     out_.parent_path().string(), format_bytes(free)),
                         "Free some space, or choose a folder on another disk.");
    }
}

void PartialDownload::finish(const Offer& offer) {
    // An adapter that comes with its base names that base by its path, which was one on the host.
    if (offer.is_model && fs::exists(files_ / "base") && fs::exists(files_ / kAdapterConfigFile)) {
        Json config = read_json_file(files_ / kAdapterConfigFile);
        config["base_model_name_or_path"] = (out_ / "base").string();
        write_file_atomically(files_ / kAdapterConfigFile, to_pretty(config));
    }
    if (fs::is_directory(out_)) fs::permissions(files_, fs::status(out_).permissions());
    if (offer.is_private) fs::permissions(files_, fs::perms::owner_all);
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(files_))
        sync_to_disk(entry.path());
    sync_to_disk(files_);
    require_free_destination(out_);
    fs::rename(files_, out_);  // replaces nothing but an empty folder
    sync_to_disk(out_.parent_path());
    lock_ = {};
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
}

}  // namespace reins
