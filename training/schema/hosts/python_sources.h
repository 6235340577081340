// Finds the user's modules that a Python file may import, by scanning its text without running it.
#pragma once

#include <vector>

#include "base/files/files.h"

namespace reins {

struct PythonSources {
    // The file first, then its package, and the modules next to it or in a folder that it adds to sys.path.
    std::vector<fs::path> own;
    std::vector<fs::path> on_path;  // modules found through PYTHONPATH
};

// May include too much: a quoted name also counts, since importlib or a change to sys.path could use it.
PythonSources python_sources(const fs::path& file);

// The innermost folder that contains all of `files`.
fs::path common_folder(const std::vector<fs::path>& files);

}  // namespace reins
