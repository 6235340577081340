// Files that are copied to a host, where they are stored under a name derived from their content.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "schema/hosts/host_paths.h"

namespace reins {

struct FileCopy {
    fs::path source;         // empty on the host
    fs::path relative_path;  // in the host's folder of copies
    int64_t size = 0;
    std::string sha256;
};

// Plans copies of the file and, for a Python file, its imports. They keep their names and relative paths, in
// one folder.
std::vector<FileCopy> plan_copies(const ConfigPath& path);

fs::path copies_folder();
// Only this user can enter it, since the sources may have been private.
void create_copies_folder();

// On the sending machine: records a copy's source file, so that a resume can send a newer version.
void remember_origin(const FileCopy& copy);
std::optional<fs::path> origin_of(const fs::path& relative_path);

// On the host. If the file is missing, calls `fetch` to append its bytes from offset `from`. The file gets
// its name only when it is complete, and an interrupted copy is resumed.
void store_copy(const FileCopy& copy,
                const std::function<void(int64_t from, const Descriptor& into, const fs::path& name)>& fetch);

}  // namespace reins
