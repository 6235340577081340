// The checks of `reins doctor` on this machine and installation, each with its fix.
#pragma once

#include <string>
#include <vector>

#include "base/json/json.h"
#include "base/libraries/libraries.h"
#include "control/preflight/machine.h"

namespace reins {

struct Finding {
    // An error breaks every run; a warning breaks only some.
    enum class Level { Ok, Skipped, Warning, Error };

    std::string name;
    std::string text;
    Level level = Level::Ok;
    std::string fix;                // for a warning or an error
    Json details = Json::object();  // the facts in `text`, for scripts
};

Finding version_finding();
// `if_missing` is the level to report when the library is not found.
Finding library_finding(const Library& library, Finding::Level if_missing);
Finding python_finding();
// Whether the sandbox of the `code` reward and the Python tool starts.
Finding sandbox_finding();
// The CPU, the driver, each GPU, and the shared memory that multiple GPUs need.
std::vector<Finding> device_findings(const Machine& machine);
// Whether the runs, models and cache folders are writable, and their free space.
std::vector<Finding> folder_findings();

}  // namespace reins
