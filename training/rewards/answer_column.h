// Reads a row's ground-truth answer, for the rewards that compare with it or pass it on.
#pragma once

#include "rewards/reward.h"

namespace reins {

// Throws InputError if the row has none.
const Json& required_answer(const RewardConfig& reward, const Json& columns);
// Null if the row has none. Throws InputError if `answer_column` names a column that is not there.
Json optional_answer(const RewardConfig& reward, const Json& columns);

}  // namespace reins
