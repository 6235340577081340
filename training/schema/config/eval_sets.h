// eval.sets: each eval set has its own data, and can override a few of the run's settings.
#pragma once

#include <string>
#include <vector>

#include "base/json/json.h"
#include "base/problem.h"

namespace reins {

inline constexpr std::string_view kEvalSetPrefix = "eval.sets.";

// The settings that a set can have.
std::vector<std::string> eval_set_fields();
// The run key that an eval set's key overrides: "data.eval" for "eval.sets.hard.data". Returns any other key
// unchanged.
std::string run_key_for(const std::string& key);
// The reverse, if the set `name` overrides `key` in the resolved `document`. Otherwise returns `key`.
std::string eval_set_key_for(const Json& document, const std::string& name, const std::string& key);

// `document` must be resolved except for its eval sets. Each set becomes an object of just its overrides, so
// its other settings follow the run's.
Json resolve_eval_sets(const Json& document, std::vector<Problem>& problems);

// The resolved document with a resolved set's overrides applied, and with eval.sets emptied.
Json with_eval_set(Json document, const Json& set);

}  // namespace reins
