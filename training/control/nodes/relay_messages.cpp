#include "control/nodes/relay_messages.h"

#include <array>
#include <stdexcept>

#include "base/json/json_fields.h"

namespace reins {

REINS_JSON_FIELDS(Placement, device, threads, gpu_uuid)
REINS_JSON_FIELDS(RankFailure, kind, phase, text, outlier_rank)
REINS_JSON_FIELDS(StartRank, launch, hub)
REINS_JSON_FIELDS(EndRelay, status, text)
REINS_JSON_FIELDS(NodeDownload, file, done, total)
REINS_JSON_FIELDS(RankStarted, pid)
REINS_JSON_FIELDS(RankExited, status)
REINS_JSON_FIELDS(RelaySignalled, signal)

void to_json(Json& /*json*/, const KillRank& /*value*/) {}
void from_json(const Json& /*json*/, KillRank& /*value*/) {}

void to_json(Json& json, const PrepareNode& value) {
    json = {{"version", value.version}, {"config", value.config}, {"models", value.models}};
}

void from_json(const Json& json, PrepareNode& value) {
    value.version = json.at("version").get<std::string>();
    value.config = json.at("config");
    if (value.version == REINS_VERSION) value.models = json.at("models").get<PlannedModels>();
}

namespace {

template <typename Variant>
using TypeNames = std::array<const char*, std::variant_size_v<Variant>>;

constexpr TypeNames<RelayCommand> kRelayCommandTypes = {"prepare", "start", "command", "kill", "end"};
constexpr TypeNames<RelayMessage> kRelayMessageTypes = {"download", "ready",  "unready",
                                                        "started",  "exited", "signal"};

template <typename Variant>
Json tagged_json(const Variant& message, const TypeNames<Variant>& types) {
    Json json = {{"type", types.at(message.index())}};
    std::visit([&](const auto& body) { to_json(json["body"], body); }, message);
    return json;
}

template <typename Variant, size_t Index = 0>
Variant from_tagged_json(const Json& json, const TypeNames<Variant>& types) {
    if constexpr (Index == std::variant_size_v<Variant>) {
        throw std::runtime_error("A node sent an unknown message. Use the same build on all nodes.");
    } else {
        if (json.at("type") != Json(types[Index])) return from_tagged_json<Variant, Index + 1>(json, types);
        Variant message(std::in_place_index<Index>);
        from_json(json.at("body"), std::get<Index>(message));
        return message;
    }
}

}  // namespace

Json relay_command_json(const RelayCommand& command) {
    return tagged_json(command, kRelayCommandTypes);
}

Json relay_message_json(const RelayMessage& message) {
    return tagged_json(message, kRelayMessageTypes);
}

RelayCommand relay_command_from(const Json& json) {
    return from_tagged_json<RelayCommand>(json, kRelayCommandTypes);
}

RelayMessage relay_message_from(const Json& json) {
    return from_tagged_json<RelayMessage>(json, kRelayMessageTypes);
}

}  // namespace reins
