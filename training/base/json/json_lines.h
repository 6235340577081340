// One JSON object a line: splitting a byte stream, following a record file, and a blocking connection.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/files/files.h"
#include "base/json/json.h"

namespace reins {

class LineSplitter {
public:
    void append(std::string_view bytes);
    // The next whole line, without its newline.
    std::optional<std::string> next();
    size_t pending_bytes() const { return buffer_.size() - start_; }

private:
    std::string buffer_;
    size_t start_ = 0;
    size_t searched_ = 0;
};

struct FileLine {
    std::string text;  // without its newline
    int64_t offset = 0;
    int64_t next = 0;  // the offset of the line after it
};

// The whole lines from `offset` on, until about `budget` bytes are read. A last line with no newline is
// still being written, or torn, and is not returned.
std::vector<FileLine> read_lines(const fs::path& file, int64_t offset, int64_t budget);

// Over a blocking socket. Any thread may send; one may receive.
class LineConnection {
public:
    explicit LineConnection(Descriptor socket) : socket_(std::move(socket)) {}

    // False, and empty, once the other end is gone.
    bool send(const Json& message);
    std::optional<Json> receive();
    // Wakes a thread that waits in receive().
    void shut_down();

private:
    Descriptor socket_;
    LineSplitter incoming_;
    std::mutex sending_;
};

}  // namespace reins
