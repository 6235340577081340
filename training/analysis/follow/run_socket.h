// A non-blocking client of a live run's socket.
#pragma once

#include <string>
#include <vector>

#include "base/json/json_lines.h"

namespace reins {

class RunSocket {
public:
    // The socket stays closed if nothing is listening at `path`.
    void open(const std::string& path);
    void close() { socket_ = {}; }
    bool is_open() const { return static_cast<bool>(socket_); }
    int descriptor() const { return socket_.get(); }

    bool send(const Json& message);
    // Returns the messages received so far. Closes the socket if the run has disconnected.
    std::vector<Json> receive();

private:
    Descriptor socket_;
    LineSplitter incoming_;
};

}  // namespace reins
