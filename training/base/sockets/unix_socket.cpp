#include "base/sockets/unix_socket.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>
#include <system_error>

namespace reins {
namespace {

// `attach` is bind() or connect().
template <class Attach>
Descriptor open_unix_socket(const fs::path& path, int flags, Attach attach) {
    sockaddr_un address{.sun_family = AF_UNIX};
    if (path.native().size() >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return {};
    }
    path.native().copy(address.sun_path, sizeof address.sun_path);
    Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
    if (socket && attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
        return socket;
    return {};
}

}  // namespace

Descriptor listen_on_unix(const fs::path& path) {
    Descriptor listener = open_unix_socket(path, SOCK_NONBLOCK, &::bind);
    if (!listener || ::chmod(path.c_str(), S_IRUSR | S_IWUSR) != 0 ||
        ::listen(listener.get(), SOMAXCONN) != 0)
        throw std::system_error(errno, std::generic_category(), "Cannot listen at " + path.string());
    return listener;
}

Descriptor connect_unix(const fs::path& path, bool blocking) {
    return open_unix_socket(path, blocking ? 0 : SOCK_NONBLOCK, &::connect);
}

}  // namespace reins
