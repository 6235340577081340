// Decides which field of a file holds the prompts, and takes them out of the columns.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/rows.h"

namespace reins {

// One field serves the whole file, so a row that lacks it is refused and not read from another.
void take_prompts(const fs::path& file, std::vector<Row>& rows,
                  const std::optional<std::string>& prompt_column);

}  // namespace reins
