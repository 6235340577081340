// Extracts the score from a judge's complete reply.
#pragma once

#include <optional>

#include "rewards/captures.h"
#include "rewards/reward.h"

namespace reins {

// `judged` is the policy's text. A score that the judge may only have quoted from it does not count.
Score read_verdict(std::string_view reply, const std::string& judged, const std::optional<Captures>& pattern);

}  // namespace reins
