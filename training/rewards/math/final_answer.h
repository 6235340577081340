// Finds the final answer in a worked solution.
#pragma once

#include "rewards/math/math_answer.h"

namespace reins {

// With `expects_number`, a remark such as "the answer is correct" is skipped.
std::optional<MathAnswer> final_answer(std::string_view response, bool expects_number);

// Parses an answer column, which holds a worked solution or only the answer.
std::optional<MathAnswer> reference_answer(std::string_view column);

}  // namespace reins
