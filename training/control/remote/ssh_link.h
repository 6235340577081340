// One `ssh` process that runs `reins remote` on a host.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/json/json.h"
#include "base/process/subprocess.h"
#include "schema/hosts/hosts.h"

namespace reins {

// The protocol version of `reins remote`, and of every service that the window runs through it.
inline constexpr int kRemoteProtocol = 2;
// The remote server writes this marker to standard error. Anything before it is from ssh or the login shell.
inline constexpr std::string_view kErrorsBegin = "\nreins-errors-begin\n";

class SshLink {
public:
    // Throws InputError for an invalid host name, and HostFailure if there is no ssh.
    explicit SshLink(SavedHost host);

    // The remote server's first message. Throws HostFailure.
    Json await_greeting();
    // Once the remote server is gone, send() returns false and receive() returns nothing.
    bool send(std::string_view bytes);
    std::optional<Json> receive();
    // Up to `max_bytes` of output that is not in lines. Empty once the remote server is gone.
    std::string receive_bytes(int64_t max_bytes);
    // Closes the command's input, and returns its exit status. Empty if the link dropped.
    std::optional<int> finish();
    // Forwards standard input, output and error until the command ends, and returns its exit status. Empty if
    // the link dropped.
    std::optional<int> relay();

private:
    using Deadline = std::optional<std::chrono::steady_clock::time_point>;

    std::optional<std::string> read_line(Deadline deadline);
    // Waits until a pipe is ready, and transfers what it can.
    void pump(int timeout_ms, bool with_own_input);
    void read_errors();
    int wait_for_ssh();

    SavedHost host_;
    Descriptor input_;
    Descriptor output_;
    Descriptor errors_;
    std::string outgoing_;
    std::string incoming_;
    std::string error_output_;
    bool errors_begun_ = false;
    Subprocess ssh_;
};

}  // namespace reins
