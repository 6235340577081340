// What differs between the time of a checkpoint and the plan that goes on from it.
#pragma once

#include "schema/run/run_plan.h"

namespace reins {

struct RunChanges {
    std::vector<std::string> notes;  // each change in words
    std::vector<Problem> problems;   // those that are refused
};

// `before` has the earlier "config", "models" and "data". Data that has changed is refused, unless its
// setting is among `assigned`.
RunChanges find_changes(const Json& before, int step, const RunPlan& plan,
                        const std::vector<std::string>& assigned);

}  // namespace reins
