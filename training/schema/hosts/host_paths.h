// What becomes of the paths in a configuration that runs on another host.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files/files.h"
#include "base/json/json.h"

namespace reins {

// Starts a path that is the host's own, whatever this machine has under that name.
inline constexpr std::string_view kHostPrefix = "host:";

struct NamedPath {
    enum class Fate {
        Copied,     // a file of this machine, or a folder or a pattern of data
        Shipped,    // a folder that comes with Reins, and so is on the host too
        OfTheHost,  // it starts with kHostPrefix
        NotCopied,  // a folder, a program or nothing here: the host must have it under the same name
    };

    Json* value = nullptr;  // the text in the document
    Fate fate = Fate::NotCopied;
    bool is_python = false;

    std::string text() const { return value->get<std::string>(); }
};

// Those in a document whose paths are absolute, or in the value of a key such as "rewards[]". Looks at files.
std::vector<NamedPath> named_paths(Json& value, const std::string& key = "");

// A document that comes from a host, with every path marked as that host's.
Json with_host_paths(Json document);

// The file first. With a Python file go its package, and the modules beside it that it imports.
std::vector<fs::path> files_to_copy(const NamedPath& path);
// What a Python file imports through PYTHONPATH. Those are not copied.
std::vector<fs::path> modules_on_path(const NamedPath& path);

// Of the command line, by an option's or a positional's name.
inline bool is_path_argument(std::string_view name) {
    return name == "RUN" || name == "CONFIG" || name == "FILE" || name == "--out" || name == "--model" ||
           name == "--template";
}

// With this machine's home for a ~ at its start.
fs::path expand_home(const std::string& path);

// The local file or folder that holds all files of one part of data.train: of a pattern, its start before the
// wildcards.
fs::path dataset_root(const std::string& part);

// A sentence that names what is not copied, and says what to do about it. Empty if there is nothing.
std::string note_on_uncopied(const std::vector<NamedPath>& paths, const std::string& host);

}  // namespace reins
