// Finds LibTorch and Arrow, which Reins does not ship, and sets up the programs that link them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files/files.h"
#include "base/problem.h"

namespace reins {

struct Library {
    std::string title;                       // "LibTorch"
    std::string package;                     // the wheel that contains it
    std::string version;                     // the version that `program` was built against
    std::string variable;                    // the environment variable that can name its folder
    std::string program;                     // the Reins program that links it
    std::string purpose;                     // "Training"
    std::string subfolder;                   // where the shared objects are, within the wheel's folder
    std::vector<std::string> file_prefixes;  // of the shared objects' names
    int64_t installed_bytes = 0;             // approximate, including the wheel's dependencies
};

const Library& libtorch_library();
const Library& arrow_library();

struct LibraryLocation {
    enum class Source { Variable, Loader, Private, Remembered, Python };

    Source source = Source::Loader;
    fs::path folder;  // the wheel's folder; empty if the program does not link the library
};

struct LibrarySearch {
    std::optional<LibraryLocation> location;
    Problem problem;  // set if the library was not found
};

// If the library's environment variable is set, tries only that folder. Otherwise returns the first location
// that loads: the loader's default path, the private environment, the folder that `reins setup` remembered,
// or python3's package.
LibrarySearch search_library(const Library& library);

// Why ranks cannot use a GPU with this LibTorch, as a phrase to follow its folder's name: "lacks
// libcudnn.so.9". Empty if they can, or if Reins was built without CUDA.
std::string cuda_load_error(const LibraryLocation& libtorch);

// The environment to start the library's program with. Searches once per process, and throws InputError if
// the library is not found.
std::vector<std::string> environment_for(const Library& library);

// Called by that program: removes the library path that environment_for() added, so that its children, such
// as a Python reward with another torch, do not inherit it. The loader has already read the path.
void restore_library_path();

}  // namespace reins
