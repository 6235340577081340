// JSON lines over a socket, with no call that waits.
#pragma once

#include <poll.h>

#include "base/json/json_lines.h"

namespace reins {

class Channel {
public:
    explicit Channel(Descriptor socket = {}) : socket_(std::move(socket)) {}

    const Descriptor& socket() const { return socket_; }
    pollfd watch() const;
    // The other end has gone. Its last messages may still be there to receive.
    bool is_closed() const { return closed_; }
    size_t backlog() const { return outgoing_.size(); }

    // What the other end has not taken yet goes out with later calls.
    void send(const Json& message);
    // The next whole message. A line that is no JSON object, or longer than `longest`, closes the channel.
    std::optional<Json> receive(size_t longest = SIZE_MAX);

private:
    void flush();

    Descriptor socket_;
    bool closed_ = false;
    std::string outgoing_;
    LineSplitter incoming_;
};

}  // namespace reins
