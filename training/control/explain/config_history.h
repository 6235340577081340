// The settings that a run had in each step, from its events of live changes, resumes and forks.
#pragma once

#include <string>
#include <vector>

#include "schema/run/run_folder.h"

namespace reins {

class ConfigHistory {
public:
    // Covers the steps up to `last_step`.
    ConfigHistory(const RunFolder& run, int last_step);

    // Resolved. Throws InputError if an event has a value of the wrong type.
    Json at(int step) const;

private:
    struct Change {
        int step = 0;  // the first with the new value
        std::string key;
        std::string reward;  // its name, if the key is a reward's weight
        Json was;
    };

    void follow(const Json& event);

    Json later_;                   // the configuration at some time after `last_step`
    std::vector<Change> changes_;  // in the order of their events
};

}  // namespace reins
