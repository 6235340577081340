// JSON Lines: splitting a byte stream, following a record file, and a blocking connection.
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
    // The next complete line, without its newline.
    std::optional<std::string> next();
    // The next `count` bytes, once they have all arrived.
    std::optional<std::string> take(size_t count);
    size_t pending_bytes() const { return buffer_.size() - start_; }

private:
    std::string buffer_;
    size_t start_ = 0;
    size_t searched_ = 0;
};

// Raw bytes between JSON lines: the line "#" with their count, and then the bytes. A Channel reads them.
std::string binary_frame(std::string_view bytes);

struct FileLine {
    std::string text;  // without its newline
    int64_t offset = 0;
    int64_t next = 0;  // the offset of the line after it
};

// The complete lines from `offset` on, up to about `budget` bytes. A last line without a newline is still
// being written or was truncated, and is not returned.
std::vector<FileLine> read_lines(const fs::path& file, int64_t offset, int64_t budget);

// JSON Lines over a blocking socket. Any thread may send, but only one may receive.
class LineConnection {
public:
    explicit LineConnection(Descriptor socket) : socket_(std::move(socket)) {}

    // Once the peer has disconnected, send() returns false and receive() returns nothing.
    bool send(const Json& message) { return write(to_line(message)); }
    bool send_frame(std::string_view bytes) { return write(binary_frame(bytes)); }
    std::optional<Json> receive();
    // Wakes a thread that waits in receive().
    void shut_down();

private:
    bool write(std::string_view bytes);

    Descriptor socket_;
    LineSplitter incoming_;
    std::mutex sending_;
};

}  // namespace reins
