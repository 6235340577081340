// How the paths in a configuration are handled when it runs on another host.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files/files.h"
#include "base/json/json.h"

namespace reins {

// Prefix of a path on the host, which is used even if this machine has a file of that name.
inline constexpr std::string_view kHostPrefix = "host:";

struct Setting;

// Calls `visit` with each string at and below `key` whose setting names a file or a model.
using PathVisitor = std::function<void(Json& text, const Setting& setting)>;
void visit_paths(Json& value, const std::string& key, const PathVisitor& visit);

struct ConfigPath {
    enum class Transfer {
        Copied,     // a local file, or a folder or pattern of data files
        Bundled,    // a folder that comes with Reins, so the host has it too
        OnHost,     // starts with kHostPrefix
        NotCopied,  // a folder, a program or a missing path: the host must have the same path
    };

    Json* value = nullptr;  // the string in the document
    Transfer transfer = Transfer::NotCopied;
    bool is_python = false;

    std::string text() const { return value->get<std::string>(); }
};

// The paths in a document, or in the value of a key such as "rewards[]". They must be absolute. Accesses the
// file system.
std::vector<ConfigPath> config_paths(Json& value, const std::string& key = "");

// For a document that comes from a host: adds kHostPrefix to every path.
Json with_host_paths(Json document);

// The file itself comes first. A Python file also brings its package and the neighbouring modules that it
// imports.
std::vector<fs::path> files_to_copy(const ConfigPath& path);
// The modules that a Python file imports through PYTHONPATH, which are not copied.
std::vector<fs::path> modules_on_path(const ConfigPath& path);

// Whether the command-line option or positional argument of this name takes a path.
inline bool is_path_argument(std::string_view name) {
    return name == "RUN" || name == "CONFIG" || name == "FILE" || name == "--out" || name == "--model" ||
           name == "--template";
}

// Expands a leading ~ to the home folder on this machine.
fs::path expand_home(const std::string& path);

// The local file or folder that contains all files of one part of data.train. For a pattern, that is the
// folder before the first wildcard.
fs::path dataset_root(const std::string& part);

// A message that lists the paths that are not copied, and what to do about them. Empty if there are none.
std::string uncopied_paths_note(const std::vector<ConfigPath>& paths, const std::string& host);

}  // namespace reins
