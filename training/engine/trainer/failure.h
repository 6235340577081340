// Classifies a rank's exception for the supervisor: the rank's own failure, or a consequence of another
// rank's.
#pragma once

#include <exception>
#include <string>

#include "schema/messages/rank_messages.h"

namespace reins {

RankFailure failure_of(const std::exception& error, const std::string& phase);

bool is_out_of_memory(const std::exception& error);
// The error's message, without the stack trace that LibTorch appends.
std::string without_stack(const std::exception& error);

}  // namespace reins
