// JSON Lines over a socket, without blocking.
#pragma once

#include <poll.h>

#include "base/json/json_lines.h"

namespace reins {

class Channel {
public:
    explicit Channel(Descriptor socket = {}) : socket_(std::move(socket)) {}

    const Descriptor& socket() const { return socket_; }
    pollfd watch() const;
    // The peer has disconnected. Its last messages may still be waiting in receive().
    bool is_closed() const { return closed_; }
    size_t backlog() const { return outgoing_.size(); }

    // What the socket cannot take now is buffered, and sent by later calls.
    void send(const Json& message);
    // The next complete message. A line that is not a JSON object, or exceeds `max_bytes`, closes the
    // channel.
    std::optional<Json> receive(size_t max_bytes = SIZE_MAX);

private:
    void flush();

    Descriptor socket_;
    bool closed_ = false;
    std::string outgoing_;
    LineSplitter incoming_;
};

}  // namespace reins
