// The run's socket. Records are read from the files at each client's own pace, so no client slows training.
#pragma once

#include <poll.h>

#include <functional>
#include <list>

#include "schema/messages/socket_messages.h"
#include "schema/run/run_folder.h"

namespace reins {

// A new folder that only this user can enter, with a path short enough for a socket. It goes with this
// object.
class RuntimeFolder {
public:
    RuntimeFolder();
    RuntimeFolder(const RuntimeFolder&) = delete;
    RuntimeFolder& operator=(const RuntimeFolder&) = delete;
    ~RuntimeFolder();

    const fs::path& path() const { return path_; }
    fs::path socket() const { return path_ / "socket"; }
    // Makes another in its place. If that throws, this one stays.
    void renew();

private:
    fs::path path_;
};

class SocketServer {
public:
    // Returns why the command is refused, or "".
    using OnCommand = std::function<std::string(const std::string& command)>;
    using OnSet = std::function<std::string(const Json& settings)>;

    // With no `on_set`, set is a command like any other.
    SocketServer(const fs::path& socket, const RunFolder& run, OnCommand on_command, OnSet on_set = {});

    // In place of the earlier address. Clients stay connected.
    void listen_at(const fs::path& socket);
    // Their offsets are void once the records have been cut back.
    void drop_subscribers();

    void publish(const Status& status);

    void add_descriptors(std::vector<pollfd>& descriptors) const;
    // Accepts, reads and writes what it can without waiting.
    void serve();
    // Gives clients a moment to take the last records and status.
    void drain();

private:
    struct Client {
        Descriptor socket;
        LineSplitter incoming;
        std::string outgoing;
        std::optional<protocol::Offsets> offsets;  // once subscribed
        bool has_status = false;                   // the newest
        bool done_sending = false;                 // it has shut its side, and may still read
        bool gone = false;
    };

    void read_from(Client& client);
    std::string handle(Client& client, const Json& request);
    void fill(Client& client) const;

    const RunFolder& run_;
    OnCommand on_command_;
    OnSet on_set_;
    Descriptor listener_;
    std::string status_line_;
    std::list<Client> clients_;
};

}  // namespace reins
