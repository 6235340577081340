// Attaches to a problem the setting changes that fix it, as an object keyed by dotted setting.
#pragma once

#include "base/json/json.h"
#include "base/problem.h"

namespace reins {

inline Problem with_fix(Problem problem, const Json& changes) {
    for (const auto& change : changes.items()) {
        problem.assignments.push_back(change.key() + "=" + to_line(change.value()));
        problem.assignments.back().pop_back();
    }
    return problem;
}

// For a fix that sets the problem's own setting to `value`.
inline Problem fixed_by(const Json& value, Problem problem) {
    const Json changes = Json::object({{problem.key, value}});
    return with_fix(std::move(problem), changes);
}

// Null if no fix is known.
inline Json fix_of(const Problem& problem) {
    Json changes;
    for (const std::string& text : problem.assignments)
        changes[text.substr(0, text.find('='))] = Json::parse(text.substr(text.find('=') + 1));
    return changes;
}

}  // namespace reins
