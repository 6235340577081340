// A sweep file: a configuration in which settings that hold one value have a list of values.
#pragma once

#include "base/json/json.h"
#include "schema/settings/settings.h"

namespace reins {

bool can_be_swept(const Setting& setting);
// Whether `value` is a list of values for the setting, and not a value itself. Either may be null.
bool is_sweep(const Setting* setting, const Json* value);

// The document's lists by key, such as "rewards[1].weight", in the order of the settings table.
Json swept_lists(const Json& document);

// For a command that takes a single run. Throws InputError if the document is a sweep.
void refuse_sweep(const Json& document);

}  // namespace reins
