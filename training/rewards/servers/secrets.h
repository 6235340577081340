// Keeps credentials out of a reward's settings, since the configuration is stored with the run.
#pragma once

#include "schema/config/config.h"

namespace reins {

// Checks the reward's `url` and `arguments`. Throws InputError, whose message never contains the secret.
void refuse_stored_secrets(const RewardConfig& config);

// The same test, for the value of either setting.
bool holds_secret(const Json& value);

}  // namespace reins
