// Moves a cursor through a record file.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/json/json_lines.h"
#include "schema/messages/follow_messages.h"

namespace reins {

follow::Cursor cursor_after(const FileLine& line);

// The complete lines after `cursor`, about `budget` bytes of them. Returns nullopt if the cursor's last line
// has changed or moved.
std::optional<std::vector<FileLine>> read_lines_after(const follow::Cursor& cursor, const fs::path& file,
                                                      int64_t budget);

}  // namespace reins
