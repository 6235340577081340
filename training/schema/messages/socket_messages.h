// The messages on a run's socket, one JSON object per line.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "schema/records/records.h"
#include "schema/records/status.h"

namespace reins::protocol {

inline constexpr int kVersion = 1;

// A byte offset in each record file, indexed by Stream.
using Offsets = std::array<int64_t, kStreams.size()>;

struct Subscribe {
    Offsets from{};
    // An older supervisor ignores this, and sends every stream.
    std::vector<Stream> streams{kStreams.begin(), kStreams.end()};
};

struct Command {
    std::string name;  // pause, resume, checkpoint, stop or set
    Json settings;     // for set
};

using Request = std::variant<Subscribe, Command>;

Json to_json(const Request& request);
// Throws std::invalid_argument, with the error to reply.
Request parse_request(std::string_view line);

struct Hello {
    int protocol = kVersion;
    std::string run;
    int pid = 0;
};

// One line of a record file, byte for byte. It is never parsed or reformatted on its way.
struct Record {
    Stream stream = Stream::Metrics;
    int64_t offset = 0;
    std::string_view text;  // without its newline

    int64_t next() const { return offset + std::ssize(text) + 1; }
};

// One for each request, in order.
struct Reply {
    std::string error;  // empty if the request was accepted
};

// The supervisor sends Hello, then the Status, and the Status again whenever it changes.
using Message = std::variant<Hello, Status, Record, Reply>;

// With its newline.
std::string encode(const Message& message);
// Returns nullopt for a line that is no known message. A Record points into `line`. Throws Json::exception on
// a wrong type.
std::optional<Message> parse_message(std::string_view line);
// The same for any message but a Record.
std::optional<Message> message_from_json(const Json& json);

// A list of stream names. Throws std::invalid_argument on anything else.
std::vector<Stream> streams_from_json(const Json& names);
Json streams_to_json(const std::vector<Stream>& streams);

}  // namespace reins::protocol
