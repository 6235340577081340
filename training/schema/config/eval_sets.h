// eval.sets: each set is a file of held-out rows, and a few of the run's settings that it has its own of.
#pragma once

#include <string>
#include <vector>

#include "base/json/json.h"
#include "base/problem.h"

namespace reins {

inline constexpr std::string_view kEvalSetPrefix = "eval.sets.";

// The settings that a set can have.
std::vector<std::string> eval_set_fields();
// The run's setting that a set's stands in for: "data.eval" for "eval.sets.hard.data". Any other key stays.
std::string run_setting_for(const std::string& key);
// The reverse, where the set `name` of the resolved `document` has its own of that setting.
std::string set_setting_for(const Json& document, const std::string& name, const std::string& key);

// For a document that is resolved but for its sets. Each becomes an object of the settings that it gives, so
// the others follow the run's.
Json resolve_eval_sets(const Json& document, std::vector<Problem>& problems);

// The resolved document with a resolved set's settings in place, and no sets.
Json with_eval_set(Json document, const Json& set);

}  // namespace reins
