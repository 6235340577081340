#include "base/sockets/channel.h"

#include <sys/socket.h>

#include <array>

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

void Channel::flush() {
    if (outgoing_.empty()) return;
    const ssize_t sent =
        ::send(socket_.get(), outgoing_.data(), outgoing_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent > 0) outgoing_.erase(0, sent);
}

std::optional<Json> Channel::receive(size_t max_bytes) {
    flush();
    std::array<char, 1 << 16> block;
    while (!closed_) {
        if (const auto line = incoming_.next()) {
            Json message = line->size() <= max_bytes ? json_or_discarded(*line) : Json();
            if (message.is_object()) return message;
            closed_ = true;
            break;
        }
        const ssize_t got = ::recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT);
        closed_ = incoming_.pending_bytes() > max_bytes || got == 0 ||
                  (got < 0 && errno != EAGAIN && errno != EINTR);
        if (got <= 0) break;
        incoming_.append({block.data(), static_cast<size_t>(got)});
    }
    return std::nullopt;
}

}  // namespace reins
