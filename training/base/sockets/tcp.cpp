#include "base/sockets/tcp.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <memory>
#include <system_error>

#include "base/process/process.h"

namespace reins {
namespace {

using AddressList = std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)>;

AddressList look_up(const std::string& name, int port, int flags) {
    const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (::getaddrinfo(name.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) found = nullptr;
    return {found, ::freeaddrinfo};
}

Endpoint endpoint_of(const sockaddr* address) {
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    const socklen_t size = address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
    if (::getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                      NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return {};
    constexpr std::string_view as_ipv6 = "::ffff:";
    const std::string text = host.data();
    return {text.substr(text.starts_with(as_ipv6) ? as_ipv6.size() : 0), std::stoi(port.data())};
}

Endpoint socket_endpoint(const Descriptor& socket, decltype(&::getsockname) query) {
    sockaddr_storage storage{};
    socklen_t size = sizeof storage;
    auto* address = reinterpret_cast<sockaddr*>(&storage);
    return query(socket.get(), address, &size) == 0 ? endpoint_of(address) : Endpoint();
}

struct InterfaceAddress {
    std::string interface;
    std::string address;
};

// Excludes loopback and link-local addresses.
std::vector<InterfaceAddress> external_addresses() {
    std::vector<InterfaceAddress> addresses;
    ifaddrs* first = nullptr;
    if (::getifaddrs(&first) != 0) return addresses;
    const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> owner(first, ::freeifaddrs);
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        if (entry->ifa_addr == nullptr || (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) continue;
        const std::string address = endpoint_of(entry->ifa_addr).address;
        if (!address.empty() && !address.starts_with("fe80:"))
            addresses.push_back({entry->ifa_name, address});
    }
    return addresses;
}

void set_option(const Descriptor& socket, int level, int option, int value) {
    ::setsockopt(socket.get(), level, option, &value, sizeof value);
}

Descriptor tcp_socket(const addrinfo& address) {
    return Descriptor(::socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

// The kernel probes an idle connection every second. is_connection_lost() times out before the kernel does.
Descriptor with_keepalive(Descriptor socket) {
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 6 * kPeerTimeoutSeconds);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    return socket;
}

}  // namespace

std::vector<std::string> local_addresses() {
    std::vector<InterfaceAddress> all = external_addresses();
    // Hints go from weakest to strongest, and each moves its addresses to the front.
    for (const std::string& name : {host_name(), environment("MASTER_ADDR")}) {
        if (name.empty() || all.size() < 2) continue;
        const AddressList named = look_up(name, 0, 0);
        for (const addrinfo* entry = named.get(); entry != nullptr; entry = entry->ai_next) {
            const std::string address = endpoint_of(entry->ai_addr).address;
            std::stable_partition(all.begin(), all.end(),
                                  [&](const auto& local) { return local.address == address; });
        }
    }
    const std::string interfaces = "," + environment("GLOO_SOCKET_IFNAME") + ",";
    std::stable_partition(all.begin(), all.end(), [&](const auto& local) {
        return interfaces.find("," + local.interface + ",") != std::string::npos;
    });
    std::vector<std::string> addresses(all.size());
    std::ranges::transform(all, addresses.begin(), &InterfaceAddress::address);
    return addresses;
}

std::string interface_of(const std::string& address) {
    const std::vector<InterfaceAddress> all = external_addresses();
    const auto found = std::ranges::find(all, address, &InterfaceAddress::address);
    return found != all.end() ? found->interface : "";
}

Descriptor listen_on_tcp(bool loopback_only) {
    // Some machines have no IPv6.
    for (const char* name : {loopback_only ? kLoopback : "::", loopback_only ? kLoopback : "0.0.0.0"}) {
        const AddressList address = look_up(name, 0, AI_NUMERICHOST);
        Descriptor listener = address ? tcp_socket(*address) : Descriptor();
        if (!listener) continue;
        if (address->ai_family == AF_INET6) set_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
        if (::bind(listener.get(), address->ai_addr, address->ai_addrlen) == 0 &&
            ::listen(listener.get(), SOMAXCONN) == 0)
            return listener;
    }
    throw std::system_error(errno, std::generic_category(), "Cannot listen for the other ranks");
}

Descriptor accept_tcp(const Descriptor& listener) {
    Descriptor socket(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    return socket ? with_keepalive(std::move(socket)) : Descriptor();
}

Descriptor connect_tcp(const Endpoint& to, int timeout_ms) {
    const AddressList address = look_up(to.address, to.port, AI_NUMERICHOST);
    Descriptor socket = address ? tcp_socket(*address) : Descriptor();
    if (!socket ||
        (::connect(socket.get(), address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS))
        return {};
    pollfd connected{socket.get(), POLLOUT, 0};
    ::poll(&connected, 1, timeout_ms);
    return connected.revents == POLLOUT ? with_keepalive(std::move(socket)) : Descriptor();
}

Endpoint local_endpoint(const Descriptor& socket) {
    return socket_endpoint(socket, ::getsockname);
}

Endpoint peer_endpoint(const Descriptor& socket) {
    return socket_endpoint(socket, ::getpeername);
}

// TCP_USER_TIMEOUT would also close a connection whose reader is just busy, as with a large checkpoint.
bool is_connection_lost(const Descriptor& socket) {
    tcp_info info{};
    socklen_t size = sizeof info;
    if (::getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return false;
    const bool awaits_ack = info.tcpi_retransmits > 0 || info.tcpi_probes > 1;
    return awaits_ack &&
           std::min(info.tcpi_last_ack_recv, info.tcpi_last_data_recv) > kPeerTimeoutSeconds * 1000;
}

}  // namespace reins
