// A client of a live run's socket that never waits for it.
#pragma once

#include <string>
#include <vector>

#include "base/json/json_lines.h"

namespace reins {

class RunSocket {
public:
    // It stays closed if nobody listens there.
    void open(const std::string& path);
    void close() { socket_ = {}; }
    bool is_open() const { return static_cast<bool>(socket_); }
    int descriptor() const { return socket_.get(); }

    bool send(const Json& message);
    // The messages that have come. It closes when the run has hung up.
    std::vector<Json> receive();

private:
    Descriptor socket_;
    LineSplitter incoming_;
};

}  // namespace reins
