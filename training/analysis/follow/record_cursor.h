// A position in a record file that detects truncation, even if the file has grown again since.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/json/json_lines.h"

namespace reins {

class RecordCursor {
public:
    RecordCursor() = default;
    // From saved(). Throws Json::exception.
    explicit RecordCursor(const Json& saved);

    Json saved() const;
    // Returns the next complete lines, about `budget` bytes of them. Returns nullopt if the last line read
    // has changed or moved.
    std::optional<std::vector<FileLine>> advance(const fs::path& file, int64_t budget);

private:
    int64_t last_line_ = 0;
    int64_t next_ = 0;
    std::string last_hash_;
};

}  // namespace reins
