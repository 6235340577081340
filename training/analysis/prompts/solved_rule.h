// Chooses what counts as solved, from the values that a run's training samples have. A missing value is NaN.
#pragma once

#include <optional>
#include <span>

#include "schema/replies/ledger_replies.h"

namespace reins::index {

// For a pass/fail reward, which takes exactly two values: the fraction of samples with the higher one.
std::optional<double> pass_rate(std::span<const double> values);

// Sets the threshold and its origin: the best grade of a reward with a few grades, 0 for a margin, or else
// the median.
void choose_threshold(SolvedRule& rule, std::span<const double> values);

}  // namespace reins::index
