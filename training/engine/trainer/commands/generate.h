// Answers for `reins generate`: what a checkpoint and the run's reference say to a prompt.
#pragma once

#include "schema/messages/rank_messages.h"

namespace reins {

void serve_generations(const Launch& launch);

}  // namespace reins
