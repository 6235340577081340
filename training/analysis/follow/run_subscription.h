// A non-blocking client of a live run's socket: its status, its replies to commands, and the records it
// pushes.
//
// While is_live(), the owner gets its records from take(). Otherwise it reads the files, and calls
// reached_end_of_files() whenever it gets to their end. Either way it continues from its own offsets, so a
// connection can be lost at any byte without losing or repeating a record.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json/json_lines.h"
#include "schema/messages/socket_messages.h"
#include "schema/run/run_folder.h"

namespace reins {

class RunSubscription {
public:
    struct Received {
        std::optional<Status> status;     // the newest
        std::vector<std::string> errors;  // for the user, such as why a command was refused
    };

    explicit RunSubscription(std::vector<Stream> streams) : streams_(std::move(streams)) {}

    // Connects if the run is live on this node, and disconnects once it is not. Call about once a second.
    void update(const RunFolder& run, const Status& status);
    void disconnect();
    // Returns to the files. The protocol cannot cancel a subscription, so this disconnects if there is one.
    void unsubscribe();
    bool is_connected() const { return state_ != State::Disconnected; }
    int descriptor() const { return socket_.get(); }

    // Reads a bounded amount, and queues the records in it. Throws Json::exception on an unreadable status.
    Received receive();
    bool send_command(const std::string& name);

    bool is_live() const { return state_ == State::Live; }
    // Whether a call to reached_end_of_files() would bring is_live() closer.
    bool awaits_end_of_files() const;
    void reached_end_of_files(const RunFolder& run, const protocol::Offsets& offsets);
    int64_t queued_bytes() const { return queued_bytes_; }
    // The pushed lines from `offset` on, about `budget` bytes of them. Unsubscribes if they start later.
    std::vector<FileLine> take(Stream stream, int64_t offset, int64_t budget);

private:
    // The files may be rolled back before the supervisor sees the request, and it disconnects subscribers at
    // any later rollback. So an accepted subscription is live only after one more read of the files.
    enum class State { Disconnected, Connected, Greeted, Requested, Accepted, Live };

    struct Queue {
        int64_t offset = 0;  // of the first line, even if that has not arrived yet
        std::deque<FileLine> lines;
    };

    bool send(const protocol::Request& request);
    void handle(const protocol::Hello& hello, Received& received);
    void handle(const Status& status, Received& received);
    void handle(const protocol::Record& record, Received& received);
    void handle(const protocol::Reply& reply, Received& received);

    std::vector<Stream> streams_;
    State state_ = State::Disconnected;
    Descriptor socket_;
    LineSplitter incoming_;
    std::deque<protocol::Request> unanswered_;
    std::map<Stream, Queue> queues_;
    int64_t queued_bytes_ = 0;
    bool is_compatible_ = true;
    std::chrono::steady_clock::time_point next_request_;
};

}  // namespace reins
