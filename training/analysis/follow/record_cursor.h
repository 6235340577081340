// A place in a record file that knows when the file has been cut back, even if it has grown again since.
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
    // The next whole lines, about `budget` bytes of them. Empty if the last line read is no longer in its
    // place.
    std::optional<std::vector<FileLine>> advance(const fs::path& file, int64_t budget);

private:
    int64_t last_line_ = 0;
    int64_t next_ = 0;
    std::string last_hash_;
};

}  // namespace reins
