// Splits off an eval set by prompt. The split does not depend on the seed, the model or the order of the
// rows.
#pragma once

#include <string>
#include <vector>

#include "assets/examples/example_rows.h"

namespace reins {

// Equal for rows that answer the same prompt. A row with no prompt is identified by its response.
std::string prompt_identity(const ExampleRow& example);

// For each row, whether it goes to the eval set. That set gets `fraction` of the prompts: at least one, never
// all. Throws InputError if there is only one prompt.
std::vector<bool> holdout_mask(ExampleRows& rows, double fraction);

}  // namespace reins
