// The requests and messages of `reins follow`, one JSON object per line. The client numbers each run with an
// `id` of its choice.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "schema/records/records.h"
#include "schema/records/status.h"

namespace reins::follow {

// How far a record file has been read. The hash detects a rollback, even if the file has grown again since.
struct Cursor {
    int64_t last_line = 0;  // the offset of the last line read
    int64_t next = 0;
    std::string last_hash;
};

// "place" in a message, and "from" in a request.
struct Position {
    double started = 0;  // the run's start time, which a resume changes
    std::map<Stream, Cursor> cursors;
};

struct Follow {
    std::string run;
    std::vector<Stream> streams;
    bool light = false;  // read once a second, without the run's socket
    std::optional<Position> from;
};
struct Leave {};
struct Look {};
struct Command {
    std::string name;
};
struct FollowLog {
    std::optional<int> rank;  // no rank stops following
};
// Flow control for all runs: allows this many more bytes of records.
struct More {
    int64_t bytes = 0;
};

struct Request {
    int id = 0;  // unused with More
    std::variant<Follow, Leave, Look, Command, FollowLog, More> body;
};

// All earlier records are invalid.
struct Rewound {
    std::string config;
    Position position;
};
// Followed by `bytes` bytes of complete lines, exactly as in the file.
struct Records {
    Stream stream = Stream::Metrics;
    int64_t offset = 0;
    int64_t bytes = 0;
    Position position;
};
struct CaughtUp {};
struct ConfigText {
    std::string text;
};
struct LogTail {
    int rank = 0;
    std::string text;
};
struct Unreadable {
    std::string text;
};
struct Refused {
    std::string text;
};
struct KeepAlive {};

struct Message {
    using Body =
        std::variant<Rewound, Records, CaughtUp, Status, ConfigText, LogTail, Unreadable, Refused, KeepAlive>;

    std::optional<int> id;  // none for KeepAlive, or if the refused request had none
    Body body;
};

// With their newlines.
std::string encode(const Request& request);
std::string encode(const Message& message);

// Returns the Refused message to send if the line is not a valid request.
std::variant<Request, Message> parse_request(std::string_view line);
// Returns nullopt for a line that is no known message, and Unreadable for one with a wrong field.
std::optional<Message> parse_message(std::string_view line);

}  // namespace reins::follow
