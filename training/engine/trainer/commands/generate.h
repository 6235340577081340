// Serves `reins generate`: the responses of a checkpoint and of the run's reference model to a prompt.
#pragma once

#include "schema/messages/rank_messages.h"

namespace reins {

void serve_generations(const Launch& launch);

}  // namespace reins
