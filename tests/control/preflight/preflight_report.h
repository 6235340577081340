// Runs preflight on the offline preset, and looks up its problems.
#pragma once

#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "control/preflight/preflight.h"
#include "schema/config/config_file.h"

namespace reins::test {

// Each is "KEY=VALUE", as for --set.
using SetFlags = std::vector<std::string>;

inline SetFlags joined_flags(SetFlags first, const SetFlags& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

struct PreflightReport : Preflight {
    bool ok() const { return !has_errors(plan.problems); }

    std::set<std::string> keys() const {
        std::set<std::string> found;
        for (const Problem& each : plan.problems) found.insert(each.key);
        return found;
    }

    // Every problem on a line. Empty if there is none.
    std::string text() const {
        std::string lines;
        for (const Problem& each : plan.problems) lines += describe_with_level(each) + "\n";
        return lines;
    }

    Problem only_problem() const {
        if (plan.problems.size() != 1) throw std::runtime_error("Expected one problem, but got: " + text());
        return plan.problems.front();
    }

    Problem problem(const std::string& key) const {
        for (const Problem& each : plan.problems) {
            if (each.key == key) return each;
        }
        throw std::runtime_error("No problem names " + key + ": " + text());
    }
};

inline PreflightReport preflight_report(const SetFlags& flags, Json document = load_config("offline"),
                                        const PreflightOptions& options = {.explains = true}) {
    for (const std::string& flag : flags) apply_assignment(document, flag);
    return {preflight(document, {}, options)};
}

}  // namespace reins::test
