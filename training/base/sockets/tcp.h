// TCP between the nodes of a job: this node's addresses, and connections that detect a lost peer.
#pragma once

#include <string>
#include <vector>

#include "base/files/files.h"

namespace reins {

inline constexpr const char* kLoopback = "127.0.0.1";
inline constexpr int kPeerTimeoutSeconds = 10;

// All addresses here are numeric, IPv4 or IPv6.
struct Endpoint {
    std::string address;
    int port = 0;
};

// Addresses at which another node might reach this one, most likely first.
std::vector<std::string> local_addresses();
// The network interface that has this address, or "".
std::string interface_of(const std::string& address);

// Listens on a free port. All sockets from these functions are non-blocking.
Descriptor listen_on_tcp(bool loopback_only);
// Both return an empty descriptor if no connection is made.
Descriptor accept_tcp(const Descriptor& listener);
Descriptor connect_tcp(const Endpoint& to, int timeout_ms);

Endpoint local_endpoint(const Descriptor& socket);
Endpoint peer_endpoint(const Descriptor& socket);
// Whether the peer node has not responded for kPeerTimeoutSeconds. A busy process does not count as lost,
// since its kernel still responds.
bool is_connection_lost(const Descriptor& socket);

}  // namespace reins
