// The configuration's JSON Schema, for editors, generated from the settings table.
#pragma once

#include "base/json/json.h"

namespace reins {

// Covers keys, types and ranges. Only resolve_config() checks combinations of settings.
Json config_schema();

}  // namespace reins
