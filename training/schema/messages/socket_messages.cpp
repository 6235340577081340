#include "schema/messages/socket_messages.h"

#include <fmt/format.h>

namespace reins::protocol {

Json hello(const fs::path& run, int pid) {
    return {{"type", "hello"}, {"protocol", kVersion}, {"run", run.string()}, {"pid", pid}};
}

Json status(const Status& status) {
    return {{"type", "status"}, {"status", to_json(status)}};
}

std::string record_line(Stream stream, const FileLine& line) {
    return fmt::format(R"({{"type":"record","stream":"{}","offset":{},"next":{},"record":{}}})"
                       "\n",
                       to_string(stream), line.offset, line.next, line.text);
}

Json reply(const std::string& error) {
    return {{"type", "reply"}, {"ok", error.empty()}, {"error", error.empty() ? Json() : Json(error)}};
}

Json subscribe(const Offsets& from) {
    Json offsets = Json::object();
    for (const Stream stream : kStreams) offsets[to_string(stream)] = from.at(static_cast<size_t>(stream));
    return {{"type", "subscribe"}, {"from", offsets}};
}

Json command(const std::string& name) {
    return {{"type", "command"}, {"command", name}};
}

}  // namespace reins::protocol
