// Finds LibTorch and Arrow, which no package holds, and starts the programs that link them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files/files.h"
#include "base/problem.h"

namespace reins {

struct Library {
    std::string title;               // "LibTorch"
    std::string package;             // the wheel that has it
    std::string version;             // the one that `program` was built for
    std::string variable;            // that names its folder
    std::string program;             // the one that links it
    std::string purpose;             // "Training"
    std::string subfolder;           // of the wheel's folder, with the shared objects
    std::vector<std::string> stems;  // how the names of those start
    int64_t installed_bytes = 0;     // roughly, with what the wheel depends on
};

const Library& libtorch_library();
const Library& arrow_library();

struct LibraryPlace {
    enum class Source { Variable, Loader, Private, Remembered, Python };

    Source source = Source::Loader;
    fs::path folder;  // the wheel's; empty for a program that does not link the library
};

struct LibrarySearch {
    std::optional<LibraryPlace> place;
    Problem problem;  // where there is no place
};

// Takes the folder that the variable names, and no other. Without it, the first that the program loads with:
// where the loader looks anyway, the private environment, the one that `reins setup` remembered, and
// python3's.
LibrarySearch search_library(const Library& library);

// Why ranks cannot use a GPU with this LibTorch, such as "lacks libcudnn.so.9", to follow its folder's name;
// empty if they can, or if Reins was built without CUDA.
std::string cuda_objection(const LibraryPlace& libtorch);

// The variables that the library's program must be started with. Throws InputError if it cannot be.
// It searches once in a process.
std::vector<std::string> environment_for(const Library& library);

// For that program: takes back the library path that environment_for() has added, so that its own children,
// such as a Python reward with another torch, do not inherit it. The loader has read it by then.
void restore_library_path();

}  // namespace reins
