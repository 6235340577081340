#include "schema/messages/socket_messages.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include "base/json/json_limits.h"

namespace reins::protocol {
namespace {

Subscribe subscribe_from_json(const Json& request) {
    const Json from = request.value("from", Json::object());
    if (!from.is_object()) throw std::invalid_argument("\"from\" holds an offset by stream.");
    Subscribe subscribe;
    for (const Stream stream : kStreams) {
        const Json offset = from.value(to_string(stream), Json(0));
        subscribe.from.at(static_cast<size_t>(stream)) =
            offset.is_number_integer() ? offset.get<int64_t>() : -1;
    }
    if (request.contains("streams")) subscribe.streams = streams_from_json(request["streams"]);
    return subscribe;
}

// Both of these remove what they match from the front of `rest`.
bool consume(std::string_view& rest, std::string_view expected) {
    if (!rest.starts_with(expected)) return false;
    rest.remove_prefix(expected.size());
    return true;
}

bool consume_offset(std::string_view& rest, int64_t& offset) {
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), offset);
    rest.remove_prefix(end - rest.data());
    return error == std::errc() && offset >= 0;
}

// Matches the exact layout that encode() writes, so that the record's own bytes need no parsing.
std::optional<Record> parse_record(std::string_view rest) {
    if (!consume(rest, R"({"type":"record","stream":")")) return std::nullopt;
    const auto stream = std::ranges::find(kStreams, rest.substr(0, rest.find('"')),
                                          [](Stream each) { return to_string(each); });
    int64_t offset = 0;
    int64_t next = 0;
    if (stream == kStreams.end() || !consume(rest, to_string(*stream) + R"(","offset":)") ||
        !consume_offset(rest, offset) || !consume(rest, R"(,"next":)") || !consume_offset(rest, next) ||
        !consume(rest, R"(,"record":)") || !rest.ends_with('}') || next - offset != std::ssize(rest))
        return std::nullopt;
    rest.remove_suffix(1);
    return Record{*stream, offset, rest};
}

struct MessageEncoder {
    std::string operator()(const Hello& hello) const {
        return to_line(
            {{"type", "hello"}, {"protocol", hello.protocol}, {"run", hello.run}, {"pid", hello.pid}});
    }
    std::string operator()(const Status& status) const {
        return to_line({{"type", "status"}, {"status", reins::to_json(status)}});
    }
    std::string operator()(const Record& record) const {
        return fmt::format(R"({{"type":"record","stream":"{}","offset":{},"next":{},"record":{}}})"
                           "\n",
                           to_string(record.stream), record.offset, record.next(), record.text);
    }
    std::string operator()(const Reply& reply) const {
        const bool ok = reply.error.empty();
        return to_line({{"type", "reply"}, {"ok", ok}, {"error", ok ? Json() : Json(reply.error)}});
    }
};

}  // namespace

Json to_json(const Request& request) {
    if (const auto* command = std::get_if<Command>(&request)) {
        Json json = {{"type", "command"}, {"command", command->name}};
        if (!command->settings.is_null()) json["settings"] = command->settings;
        return json;
    }
    const auto& subscribe = std::get<Subscribe>(request);
    Json from = Json::object();
    for (const Stream stream : kStreams)
        from[to_string(stream)] = subscribe.from.at(static_cast<size_t>(stream));
    return {{"type", "subscribe"}, {"from", from}, {"streams", streams_to_json(subscribe.streams)}};
}

Request parse_request(std::string_view line) {
    const Json request = json_or_discarded(line);
    if (!request.is_object() || !request.contains("type"))
        throw std::invalid_argument("A request is one JSON object with a type, on one line.");
    if (request["type"] == Json("subscribe")) return subscribe_from_json(request);
    if (request["type"] != Json("command") || !request.value("command", Json()).is_string())
        throw std::invalid_argument("A request is a subscribe, or a command with its name.");
    return Command{request["command"].get<std::string>(), request.value("settings", Json())};
}

std::string encode(const Message& message) {
    return std::visit(MessageEncoder(), message);
}

std::optional<Message> parse_message(std::string_view line) {
    if (const std::optional<Record> record = parse_record(line)) return *record;
    return message_from_json(json_or_discarded(line));
}

std::optional<Message> message_from_json(const Json& json) {
    const Json type = json.is_object() ? json.value("type", Json()) : Json();
    if (type == Json("hello"))
        return Hello{integer_field<int>(json, "protocol"), json.value("run", ""),
                     integer_field<int>(json, "pid")};
    if (type == Json("status")) return status_from_json(json.at("status"));
    if (type == Json("reply"))
        return Reply{json.value("ok", true) ? "" : json.at("error").get<std::string>()};
    return std::nullopt;
}

std::vector<Stream> streams_from_json(const Json& names) {
    if (!names.is_array())
        throw std::invalid_argument("\"streams\" is a list of metrics, samples or events.");
    std::vector<Stream> streams;
    for (const Json& name : names) {
        const auto stream =
            std::ranges::find_if(kStreams, [&](Stream each) { return name == Json(to_string(each)); });
        if (stream == kStreams.end())
            throw std::invalid_argument("Unknown stream " + name.dump() +
                                        ". Use metrics, samples or events.");
        streams.push_back(*stream);
    }
    return streams;
}

Json streams_to_json(const std::vector<Stream>& streams) {
    Json names = Json::array();
    for (const Stream stream : streams) names.push_back(to_string(stream));
    return names;
}

}  // namespace reins::protocol
