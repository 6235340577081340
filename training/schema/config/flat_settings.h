// A configuration as a flat list of keys and values, for comparing runs.
#pragma once

#include <string>

#include "base/json/json.h"

namespace reins {

// Calls `visit(key, value)` for each value that has no settings inside it. A key is as in
// "rewards[1].weight".
template <typename Visit>
void visit_flat_settings(const Json& value, const Visit& visit, const std::string& key = "") {
    if (value.is_object() && !value.empty()) {
        for (const auto& member : value.items())
            visit_flat_settings(member.value(), visit, key.empty() ? member.key() : key + '.' + member.key());
    } else if (value.is_array() && !value.empty() && value.front().is_object()) {
        for (size_t i = 0; i < value.size(); ++i)
            visit_flat_settings(value[i], visit, key + '[' + std::to_string(i) + ']');
    } else if (!key.empty()) {
        visit(key, value);
    }
}

}  // namespace reins
