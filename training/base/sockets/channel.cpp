#include "base/sockets/channel.h"

#include <sys/socket.h>

#include <array>
#include <charconv>
#include <utility>

#include "base/json/json_limits.h"

namespace reins {

pollfd Channel::watch() const {
    return {closed_ ? -1 : socket_.get(), static_cast<short>(POLLIN | (outgoing_.empty() ? 0 : POLLOUT)), 0};
}

void Channel::send(const Json& message) {
    if (closed_) return;
    outgoing_ += to_line(message);
    flush();
}

void Channel::send_frame(std::string_view bytes) {
    if (closed_) return;
    outgoing_ += binary_frame(bytes);
    flush();
}

void Channel::flush() {
    if (outgoing_.empty()) return;
    const ssize_t sent =
        ::send(socket_.get(), outgoing_.data(), outgoing_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent > 0) outgoing_.erase(0, sent);
}

bool Channel::read_more(size_t max_bytes) {
    std::array<char, 1 << 16> block;
    const ssize_t got = ::recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT);
    closed_ =
        incoming_.pending_bytes() > max_bytes || got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
    if (got > 0) incoming_.append({block.data(), static_cast<size_t>(got)});
    return got > 0;
}

std::optional<Packet> Channel::next_packet(size_t max_bytes, bool accepts_frames) {
    flush();
    while (!closed_) {
        std::optional<std::string> bytes = frame_bytes_ ? incoming_.take(*frame_bytes_) : incoming_.next();
        if (!bytes) {
            if (!read_more(max_bytes)) break;
        } else if (std::exchange(frame_bytes_, std::nullopt)) {
            return Packet{.frame = std::move(bytes)};
        } else if (accepts_frames && bytes->starts_with('#')) {
            const char* end = bytes->data() + bytes->size();
            const auto [stop, error] = std::from_chars(bytes->data() + 1, end, frame_bytes_.emplace());
            closed_ = error != std::errc() || stop != end;
        } else {
            Packet packet;
            if (bytes->size() <= max_bytes) packet.message = json_or_discarded(*bytes);
            if (packet.message.is_object()) return packet;
            closed_ = true;
        }
    }
    return std::nullopt;
}

std::optional<Json> Channel::receive(size_t max_bytes) {
    std::optional<Packet> packet = next_packet(max_bytes, false);
    if (!packet) return std::nullopt;
    return std::move(packet->message);
}

}  // namespace reins
