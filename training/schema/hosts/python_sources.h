// Finds the user's modules that a Python file may import, by reading its text. Nothing is run.
#pragma once

#include <vector>

#include "base/files/files.h"

namespace reins {

struct PythonSources {
    std::vector<fs::path> own;  // the file first; then its package, and the modules beside it or in a folder
                                // that it adds to sys.path
    std::vector<fs::path> on_path;  // those under PYTHONPATH
};

// It errs towards more: a name in quotes counts too, as importlib or a change to sys.path would use it.
PythonSources python_sources(const fs::path& file);

// The innermost folder that holds all of them.
fs::path common_folder(const std::vector<fs::path>& files);

}  // namespace reins
