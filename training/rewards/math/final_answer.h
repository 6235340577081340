// Finds the final answer in a worked solution.
#pragma once

#include "rewards/math/math_answer.h"

namespace reins {

// Where a number is wanted, a remark such as "the answer is correct" is passed over.
std::optional<MathAnswer> final_answer(std::string_view response, bool wants_number);

// Of an answer column, which holds a worked solution or the answer alone.
std::optional<MathAnswer> reference_answer(std::string_view column);

}  // namespace reins
