// Messages between the supervisor and a relay. They are JSON lines, so that a relay of another version can
// still report the mismatch. The relay forwards its rank's own messages as binary frames.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "assets/models/planned_model.h"
#include "schema/messages/rank_messages.h"

namespace reins {

// The resources that a rank gets on its node. As a message, it says that the relay is ready.
struct Placement {
    std::string device;
    int threads = 1;
    std::string gpu_uuid;
};

// Choose the device, check the files and fetch the models.
struct PrepareNode {
    std::string version;
    Json config;
    PlannedModels models;  // not read if the versions differ
};
struct StartRank {
    Launch launch;
    std::string hub;  // the address at which other nodes reach rank 0, or ""
};
struct KillRank {};
struct EndRelay {
    int status = 0;  // the exit status
    std::string text;
};
using RelayCommand = std::variant<PrepareNode, StartRank, RankCommand, KillRank, EndRelay>;

struct NodeDownload {
    std::string file;
    int64_t done = 0;
    int64_t total = 0;
};
struct RankStarted {
    int pid = 0;
};
struct RankExited {
    int status = 0;  // from waitpid()
};
struct RelaySignalled {
    int signal = 0;
};
// A RankFailure says that the node could not be prepared.
using RelayMessage =
    std::variant<NodeDownload, Placement, RankFailure, RankStarted, RankExited, RelaySignalled>;

// {"type", "body"}. The readers throw on an unknown type or a missing field.
Json relay_command_json(const RelayCommand& command);
Json relay_message_json(const RelayMessage& message);
RelayCommand relay_command_from(const Json& json);
RelayMessage relay_message_from(const Json& json);

}  // namespace reins
