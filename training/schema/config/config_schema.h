// The configuration's JSON Schema, for editors, written from the table of settings.
#pragma once

#include "base/json/json.h"

namespace reins {

// It knows keys, types and ranges. How settings fit each other is left to resolve_config().
Json config_schema();

}  // namespace reins
