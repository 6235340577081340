// TCP between the machines of a job: this machine's addresses, and connections that notice a cut.
#pragma once

#include <string>
#include <vector>

#include "base/files/files.h"

namespace reins {

inline constexpr const char* kLoopback = "127.0.0.1";
inline constexpr int kCutAfterSeconds = 10;

// All addresses here are numeric, IPv4 or IPv6.
struct Endpoint {
    std::string address;
    int port = 0;
};

// Where another machine might reach this one, the likeliest first.
std::vector<std::string> own_addresses();
// The network interface that has this address, or "".
std::string interface_of(const std::string& address);

// At a free port. No socket from here waits.
Descriptor listen_on_tcp(bool loopback_only);
// These two are empty if there is no connection to be had.
Descriptor accept_tcp(const Descriptor& listener);
Descriptor connect_tcp(const Endpoint& to, int wait_ms);

Endpoint own_end(const Descriptor& socket);
Endpoint far_end(const Descriptor& socket);
// The other machine has not answered for kCutAfterSeconds. Its kernel answers for a process that is only
// busy.
bool is_cut(const Descriptor& socket);

}  // namespace reins
