// Keeps credentials out of a reward's settings, since the configuration is stored with the run.
#pragma once

#include "schema/config/config.h"

namespace reins {

// Looks at the address and the arguments. Throws InputError, which never repeats the secret.
void refuse_stored_secrets(const RewardConfig& config);

}  // namespace reins
