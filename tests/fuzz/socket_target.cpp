// The same bytes as requests to a run's socket and to `reins follow`, and as messages to their clients and
// from other nodes.
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "base/sockets/channel.h"
#include "base/sockets/unix_socket.h"
#include "control/records/socket_server.h"
#include "schema/messages/follow_messages.h"
#include "tests/fuzz/targets.h"

namespace reins::fuzz {
namespace {

// What a socket holds before it must be read, and the longest request.
constexpr size_t kMaxInputBytes = 1 << 16;

struct ServedRun {
    RuntimeFolder folder;
    RunFolder run{folder.path()};
    SocketServer server{folder.socket(), run, [](const std::string& command) {
                            return command == "pause" ? "" : "Not " + command;
                        }};

    ServedRun() {
        for (const Stream stream : kStreams)
            write_file_atomically(run.stream(stream), "{\"step\":1}\n{\"step\":2}\n");
        server.publish({});
    }
};

// True if every request was accepted.
bool serve_requests(std::string_view input) {
    static ServedRun served;
    const Descriptor client = connect_unix(served.folder.socket(), true);
    require(static_cast<bool>(client), "the run takes another client");
    LineSplitter incoming;
    std::vector<char> block(kMaxInputBytes);
    const size_t half = input.size() / 2;
    for (const std::string_view piece : {input.substr(0, half), input.substr(half)}) {
        write_all(client, piece, "the socket");
        for (ssize_t got = 1; got > 0;) {
            served.server.serve();
            got = ::recv(client.get(), block.data(), block.size(), MSG_DONTWAIT);
            if (got > 0) incoming.append({block.data(), static_cast<size_t>(got)});
        }
    }
    int64_t replies = 0;
    int64_t accepted = 0;
    while (const auto line = incoming.next()) {
        replies += line->starts_with(R"({"type":"reply")") ? 1 : 0;
        accepted += line->starts_with(R"({"type":"reply","ok":true)") ? 1 : 0;
    }
    require(replies == std::ranges::count(input, '\n'), "each request gets one reply");
    return accepted > 0 && accepted == replies;
}

// True if a status or a sample could be read.
bool read_messages(std::string_view input) {
    std::array<int, 2> ends{};
    require(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "no descriptor leaks");
    Channel channel{Descriptor(ends[0])};
    write_all(Descriptor(ends[1]), input, "the socket");
    int64_t parsed = 0;
    while (const std::optional<Json> message = channel.receive()) {
        try {
            if (message->contains("status")) {
                to_line(to_json(status_from_json(message->at("status"))));
            } else {
                sample_line(sample_from_json(message->at("record")));
            }
            ++parsed;
        } catch (const Json::exception&) {
            return false;
        }
    }
    return parsed > 0;
}

// True if a line is a record of the socket, or a request or records header of `reins follow`.
bool read_typed_lines(std::string_view input) {
    LineSplitter lines;
    lines.append(input);
    bool understood = false;
    while (const std::optional<std::string> line = lines.next()) {
        const auto request = follow::parse_request(*line);
        std::visit([](const auto& parsed) { follow::encode(parsed); }, request);
        understood = understood || std::holds_alternative<follow::Request>(request);
        if (const std::optional<follow::Message> message = follow::parse_message(*line)) {
            follow::encode(*message);
            understood = understood || std::holds_alternative<follow::Records>(message->body);
        }
        try {
            const std::optional<protocol::Message> message = protocol::parse_message(*line);
            const auto* record = message ? std::get_if<protocol::Record>(&*message) : nullptr;
            if (record == nullptr) continue;
            require(line->ends_with(std::string(record->text) + '}'), "a record keeps its bytes");
            require(record->next() > record->offset, "a record moves the offset forward");
            understood = true;
        } catch (const Json::exception&) {
            continue;
        }
    }
    return understood;
}

}  // namespace

bool socket_messages(std::string_view input) {
    input = input.substr(0, kMaxInputBytes);
    const bool accepted = serve_requests(input);
    const bool is_typed = read_typed_lines(input);
    return read_messages(input) || accepted || is_typed;
}

}  // namespace reins::fuzz
