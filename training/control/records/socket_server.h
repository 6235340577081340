// The run's socket. New records are pushed to the subscribers that have caught up. The others are served from
// the files at their own pace, so no client slows training or fills memory.
#pragma once

#include <poll.h>

#include <functional>
#include <list>
#include <map>

#include "base/files/temporary_folder.h"
#include "base/json/json_lines.h"
#include "schema/messages/socket_messages.h"
#include "schema/run/run_folder.h"

namespace reins {

// A new folder that only this user can enter, with a path short enough for a socket. The destructor removes
// it.
class RuntimeFolder {
public:
    const fs::path& path() const { return folder_.path(); }
    fs::path socket() const { return path() / "socket"; }
    // Replaces the folder with a new one. If that throws, the old folder stays.
    void renew() { folder_ = create(); }

private:
    static TemporaryFolder create();

    TemporaryFolder folder_ = create();
};

class SocketServer {
public:
    // Returns why the command is refused, or "".
    using OnCommand = std::function<std::string(const std::string& command)>;
    using OnSet = std::function<std::string(const Json& settings)>;

    // Without `on_set`, "set" goes to `on_command`.
    SocketServer(const fs::path& socket, const RunFolder& run, OnCommand on_command, OnSet on_set = {});

    // Replaces the earlier address. Clients stay connected.
    void listen_at(const fs::path& socket);
    // Call after a rollback of the records, which invalidates the subscribers' offsets.
    void drop_subscribers();

    void publish(const Status& status);
    // Call with the complete lines that were just appended to the stream's file at `offset`.
    void push(Stream stream, int64_t offset, std::string_view lines);

    void add_descriptors(std::vector<pollfd>& descriptors) const;
    // Accepts, reads and writes what it can without blocking.
    void serve();
    // Gives clients a moment to read the last records and status.
    void drain();

private:
    struct StreamPosition {
        int64_t offset = 0;
        bool is_behind = true;  // the file may have more
    };
    struct Client {
        Descriptor socket;
        LineSplitter incoming;
        std::string outgoing;
        std::map<Stream, StreamPosition> streams;  // those it has subscribed to
        bool has_status = false;                   // it has been sent the newest status
        bool done_sending = false;                 // it has shut down its sending side, and may still read
        bool gone = false;
    };

    void read_from(Client& client);
    // Both return why the request is refused, or "".
    std::string handle(Client& client, std::string_view line);
    std::string subscribe(Client& client, const protocol::Subscribe& request) const;
    void fill(Client& client) const;

    const RunFolder& run_;
    OnCommand on_command_;
    OnSet on_set_;
    Descriptor listener_;
    std::optional<Status> status_;  // encoded only for a client that is due to get it
    std::list<Client> clients_;
};

}  // namespace reins
