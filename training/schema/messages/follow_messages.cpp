#include "schema/messages/follow_messages.h"

#include <stdexcept>

#include "base/json/json_limits.h"
#include "schema/messages/socket_messages.h"

namespace reins::follow {
namespace {

template <class Integer>
Integer required_integer(const Json& object, const char* key) {
    if (!object.contains(key)) throw std::invalid_argument(std::string("\"") + key + "\" is missing.");
    return integer_field<Integer>(object, key);
}

std::optional<int> id_of(const Json& json) {
    const bool has_id = json.is_object() && json.contains("id") && json["id"].is_number();
    return has_id ? std::optional(integer_field<int>(json, "id")) : std::nullopt;
}

int64_t byte_count(const Json& value) {
    constexpr uint64_t limit = uint64_t{1} << 60;  // so that sums cannot overflow
    if (!value.is_number_unsigned() || value.get<uint64_t>() > limit)
        throw std::invalid_argument(value.dump() + " is not a number of bytes.");
    return value.get<int64_t>();
}

Json position_to_json(const Position& position) {
    Json json = {{"started", position.started}};
    for (const auto& [stream, cursor] : position.cursors)
        json[to_string(stream)] = Json::array({cursor.last_line, cursor.next, cursor.last_hash});
    return json;
}

Position position_from_json(const Json& json) {
    Position position{.started = json.at("started").get<double>()};
    for (const Stream stream : kStreams) {
        if (!json.contains(to_string(stream))) continue;
        const Json& cursor = json[to_string(stream)];
        position.cursors[stream] = {byte_count(cursor.at(0)), byte_count(cursor.at(1)), cursor.at(2)};
    }
    return position;
}

// Each overload returns the type and the fields that follow the id.
struct Fields {
    using Typed = std::pair<const char*, Json>;

    Typed operator()(const Follow& request) const {
        return {"follow",
                {{"run", request.run},
                 {"streams", protocol::streams_to_json(request.streams)},
                 {"light", request.light},
                 {"from", request.from ? position_to_json(*request.from) : Json()}}};
    }
    Typed operator()(const Leave& /*request*/) const { return {"leave", Json::object()}; }
    Typed operator()(const Look& /*request*/) const { return {"look", Json::object()}; }
    Typed operator()(const Command& request) const { return {"command", {{"command", request.name}}}; }
    Typed operator()(const FollowLog& request) const {
        return {"log", {{"rank", request.rank ? Json(*request.rank) : Json()}}};
    }
    Typed operator()(const More& request) const { return {"more", {{"bytes", request.bytes}}}; }

    Typed operator()(const Rewound& message) const {
        return {"rewound", {{"config", message.config}, {"place", position_to_json(message.position)}}};
    }
    Typed operator()(const Records& message) const {
        return {"records",
                {{"stream", to_string(message.stream)},
                 {"offset", message.offset},
                 {"bytes", message.bytes},
                 {"place", position_to_json(message.position)}}};
    }
    Typed operator()(const CaughtUp& /*message*/) const { return {"caught_up", Json::object()}; }
    Typed operator()(const Status& status) const { return {"status", {{"status", to_json(status)}}}; }
    Typed operator()(const ConfigText& message) const { return {"config", {{"config", message.text}}}; }
    Typed operator()(const LogTail& message) const {
        return {"log", {{"rank", message.rank}, {"text", message.text}}};
    }
    Typed operator()(const Unreadable& message) const { return {"unreadable", {{"text", message.text}}}; }
    Typed operator()(const Refused& message) const { return {"refused", {{"text", message.text}}}; }
    Typed operator()(const KeepAlive& /*message*/) const { return {"beat", Json::object()}; }
};

std::string encode_line(Fields::Typed typed, const std::optional<Json>& id) {
    Json json = {{"type", typed.first}};
    if (id) json["id"] = *id;
    for (const auto& field : typed.second.items()) json[field.key()] = std::move(field.value());
    return to_line(json);
}

Request request_from_json(const Json& json) {
    const std::string type = json.at("type");
    if (type == "more") return {0, More{required_integer<int64_t>(json, "bytes")}};
    const int id = required_integer<int>(json, "id");
    if (type == "leave") return {id, Leave()};
    if (type == "look") return {id, Look()};
    if (type == "command") return {id, Command{json.at("command")}};
    if (type == "log") {
        if (json.at("rank").is_null()) return {id, FollowLog()};
        return {id, FollowLog{integer_field<int>(json, "rank")}};
    }
    if (type != "follow") throw std::invalid_argument("Unknown request type " + type + ".");
    Follow request{.run = json.at("run"),
                   .streams = protocol::streams_from_json(json.at("streams")),
                   .light = json.value("light", false)};
    if (const Json from = json.value("from", Json()); from.is_object()) {
        request.from = position_from_json(from);
        for (const Stream stream : request.streams) {
            if (!request.from->cursors.contains(stream))
                throw std::invalid_argument("\"from\" has no cursor for " + to_string(stream) + ".");
        }
    }
    return {id, std::move(request)};
}

std::optional<Message::Body> body_from_json(const Json& json) {
    const Json type = json.value("type", Json());
    if (type == Json("records")) {
        return Records{protocol::streams_from_json(Json::array({json.at("stream")})).front(),
                       byte_count(json.at("offset")), byte_count(json.at("bytes")),
                       position_from_json(json.at("place"))};
    }
    if (type == Json("status")) return status_from_json(json.at("status"));
    if (type == Json("rewound")) return Rewound{json.at("config"), position_from_json(json.at("place"))};
    if (type == Json("caught_up")) return CaughtUp();
    if (type == Json("config")) return ConfigText{json.at("config")};
    if (type == Json("log")) return LogTail{integer_field<int>(json, "rank"), json.at("text")};
    if (type == Json("unreadable")) return Unreadable{json.at("text")};
    if (type == Json("refused")) return Refused{json.at("text")};
    if (type == Json("beat")) return KeepAlive();
    return std::nullopt;
}

}  // namespace

std::string encode(const Request& request) {
    std::optional<Json> id;
    if (!std::holds_alternative<More>(request.body)) id.emplace(request.id);
    return encode_line(std::visit(Fields(), request.body), id);
}

std::string encode(const Message& message) {
    std::optional<Json> id;
    if (!std::holds_alternative<KeepAlive>(message.body)) id.emplace(message.id ? Json(*message.id) : Json());
    return encode_line(std::visit(Fields(), message.body), id);
}

std::variant<Request, Message> parse_request(std::string_view line) {
    const Json json = json_or_discarded(line);
    try {
        return request_from_json(json);
    } catch (const std::exception& error) {
        return Message{id_of(json), Refused{error.what()}};
    }
}

std::optional<Message> parse_message(std::string_view line) {
    const Json json = json_or_discarded(line);
    if (!json.is_object()) return std::nullopt;
    try {
        std::optional<Message::Body> body = body_from_json(json);
        if (!body) return std::nullopt;
        return Message{id_of(json), std::move(*body)};
    } catch (const std::exception& error) {
        return Message{
            id_of(json),
            Unreadable{std::string("The run is reported by another version of Reins: ") + error.what()}};
    }
}

}  // namespace reins::follow
