// Turns a rank's exception into what the supervisor is told: its own fault, or the echo of another rank's.
#pragma once

#include <exception>
#include <string>

#include "schema/messages/rank_messages.h"

namespace reins {

RankFailure failure_of(const std::exception& error, const std::string& phase);

bool is_out_of_memory(const std::exception& error);
// Its text, without the stack that LibTorch appends.
std::string without_stack(const std::exception& error);

}  // namespace reins
