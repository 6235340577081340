#include "base/process/pipes.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace reins {

Pipe make_pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0)
        throw std::system_error(errno, std::generic_category(), "Cannot create a pipe");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

SocketPair make_socket_pair() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw std::system_error(errno, std::generic_category(), "Cannot create a socket pair");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

bool append_from(int descriptor, std::string& text) {
    std::array<char, 1 << 16> block;
    const ssize_t got = ::read(descriptor, block.data(), block.size());
    if (got > 0) text.append(block.data(), got);
    return got > 0 || (got < 0 && errno == EINTR);
}

}  // namespace reins
