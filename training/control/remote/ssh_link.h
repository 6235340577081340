// One `ssh` process with `reins remote` at its far end. docs/remote.md describes what they say.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/json/json.h"
#include "schema/hosts/hosts.h"

namespace reins {

// Of `reins remote`, and of every service that the window runs through it.
inline constexpr int kRemoteProtocol = 2;
// The far end writes it to standard error. What comes before it is from ssh or the login shell.
inline constexpr std::string_view kErrorsBegin = "\nreins-errors-begin\n";

class SshLink {
public:
    // Throws InputError for a name that is none.
    explicit SshLink(SavedHost host);
    SshLink(const SshLink&) = delete;
    SshLink& operator=(const SshLink&) = delete;
    ~SshLink();

    // The far end's first message. Throws HostFailure.
    Json await_greeting();
    // These two are false, and empty, once the far end has gone.
    bool send(std::string_view bytes);
    std::optional<Json> receive();
    // Passes standard input, output and error through until the command ends, and gives its exit status.
    // Empty if the link dropped.
    std::optional<int> relay();

private:
    using Deadline = std::optional<std::chrono::steady_clock::time_point>;

    std::optional<std::string> read_line(Deadline deadline);
    // Waits until something can be moved, and moves it.
    void pump(int timeout_ms, bool with_own_input);
    void take_errors();
    int wait_for_ssh();

    SavedHost host_;
    int pid_ = -1;
    Descriptor input_;
    Descriptor output_;
    Descriptor errors_;
    std::string outgoing_;
    std::string incoming_;
    std::string noise_;
    bool errors_begun_ = false;
};

}  // namespace reins
