// What `reins doctor` finds about this machine and this installation, and how each fault is mended.
#pragma once

#include <string>
#include <vector>

#include "base/json/json.h"
#include "base/libraries/libraries.h"
#include "control/preflight/machine.h"

namespace reins {

struct Finding {
    // An error keeps every run from working; a warning, some.
    enum class Level { Ok, Skipped, Warning, Error };

    std::string name;
    std::string text;
    Level level = Level::Ok;
    std::string fix;                // for a warning or an error
    Json figures = Json::object();  // what `text` says, for scripts
};

Finding version_finding();
// `if_missing` is how bad it is to lack it.
Finding library_finding(const Library& library, Finding::Level if_missing);
Finding python_finding();
// The CPU, the driver, each GPU, and the shared memory that several need.
std::vector<Finding> device_findings(const Machine& machine);
// The folders for runs, models and Reins' own cache: whether they can be written, and their room.
std::vector<Finding> folder_findings();

}  // namespace reins
