// JSON Lines and binary frames over a socket, without blocking.
#pragma once

#include <poll.h>

#include "base/json/json_lines.h"

namespace reins {

struct Packet {
    Json message;                      // an object, unless this is a frame
    std::optional<std::string> frame;  // the bytes of a binary_frame()
};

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
    void send_frame(std::string_view bytes);
    // The next complete message. Anything but a JSON object of up to `max_bytes` closes the channel.
    std::optional<Json> receive(size_t max_bytes = SIZE_MAX);
    // The same, but also accepts frames.
    std::optional<Packet> receive_packet() { return next_packet(SIZE_MAX, true); }

private:
    void flush();
    bool read_more(size_t max_bytes);
    std::optional<Packet> next_packet(size_t max_bytes, bool accepts_frames);

    Descriptor socket_;
    bool closed_ = false;
    std::string outgoing_;
    LineSplitter incoming_;
    std::optional<size_t> frame_bytes_;  // of the frame whose first line has been read
};

}  // namespace reins
