// Files that are copied to a host, where they lie under a name made from their content.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "schema/hosts/host_paths.h"

namespace reins {

struct FileCopy {
    fs::path source;  // empty on the host
    fs::path place;   // in the host's folder of copies
    int64_t size = 0;
    std::string sha256;
};

// The file, and what a Python file imports. They keep their names and their places beside each other, in one
// folder.
std::vector<FileCopy> plan_copies(const NamedPath& path);

fs::path copies_folder();

// On the machine that sent a copy: which of its files that was, so that a resume can send a newer version.
void remember_origin(const FileCopy& copy);
std::optional<fs::path> origin_of(const fs::path& place);

// On the host. Unless the file is there, calls `fetch` to append all from a byte on. The file gets its name
// only when it is whole, and a copy that was cut off goes on where it ended.
void keep_copy(const FileCopy& copy,
               const std::function<void(int64_t from, const Descriptor& into, const fs::path& name)>& fetch);

}  // namespace reins
