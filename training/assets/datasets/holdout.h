// Splits a file by prompt, the same way for every seed, model and order of its rows.
#pragma once

#include <string>
#include <vector>

#include "assets/examples/example_rows.h"

namespace reins {

// The same for rows that answer one prompt. A row with no prompt stands for itself.
std::string prompt_identity(const ExampleRow& example);

// For each row, whether it is held out: those of `share` of the prompts, and of at least one and not all.
// Throws InputError if there is only one prompt.
std::vector<bool> held_out_rows(ExampleRows& rows, double share);

}  // namespace reins
