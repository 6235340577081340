// The differences between a checkpoint's configuration and the plan that continues from it.
#pragma once

#include "schema/run/run_plan.h"

namespace reins {

struct RunChanges {
    std::vector<std::string> notes;  // a sentence for each change
    std::vector<Problem> problems;   // the changes that are refused
};

// `before` has the earlier "config", "models" and "data". Data that has changed is refused, unless its
// setting is among `assigned`.
RunChanges find_changes(const Json& before, int step, const RunPlan& plan,
                        const std::vector<std::string>& assigned);

}  // namespace reins
