#include "analysis/follow/run_socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>

#include "base/json/json_limits.h"

namespace reins {

void RunSocket::open(const std::string& path) {
    incoming_ = {};
    socket_ = Descriptor(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    if (::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) close();
}

bool RunSocket::send(const Json& message) {
    const std::string line = to_line(message);
    return ::send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL) == std::ssize(line);
}

std::vector<Json> RunSocket::receive() {
    std::array<char, 1 << 16> block;
    while (socket_) {
        const ssize_t received = ::recv(socket_.get(), block.data(), block.size(), 0);
        if (received < 0 && (errno == EAGAIN || errno == EINTR)) break;
        received > 0 ? incoming_.append({block.data(), static_cast<size_t>(received)}) : close();
    }
    std::vector<Json> messages;
    while (const std::optional<std::string> line = incoming_.next()) {
        if (Json message = json_or_discarded(*line); message.is_object())
            messages.push_back(std::move(message));
    }
    return messages;
}

}  // namespace reins
