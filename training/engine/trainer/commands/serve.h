// Serves `reins logprobs` and `reins score`: JSON Lines from standard input to standard output.
#pragma once

#include "schema/messages/rank_messages.h"

namespace reins {

void serve_logprobs(const Launch& launch);
void serve_scores(const Launch& launch);

}  // namespace reins
