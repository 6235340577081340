// The change of settings that mends a problem, as an object by dotted key.
#pragma once

#include "base/json/json.h"
#include "base/problem.h"

namespace reins {

inline Problem with_mend(Problem problem, const Json& changes) {
    for (const auto& change : changes.items()) {
        problem.assignments.push_back(change.key() + "=" + to_line(change.value()));
        problem.assignments.back().pop_back();
    }
    return problem;
}

// Where the problem's own setting is the one to change.
inline Problem mended_by(const Json& value, Problem problem) {
    const Json changes = Json::object({{problem.key, value}});
    return with_mend(std::move(problem), changes);
}

// Null if none is known.
inline Json mend_of(const Problem& problem) {
    Json changes;
    for (const std::string& text : problem.assignments)
        changes[text.substr(0, text.find('='))] = Json::parse(text.substr(text.find('=') + 1));
    return changes;
}

}  // namespace reins
