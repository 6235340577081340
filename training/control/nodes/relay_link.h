// The supervisor's connection to one relay, and the rank that the relay runs.
#pragma once

#include <memory>

#include "control/nodes/relay.h"
#include "control/ranks/rank_process.h"
#include "schema/messages/rank_messages.h"

namespace reins {

struct RelayLink {
    std::string host;
    Channel channel;
    std::string lost_reason;   // why the relay is gone; empty while it is connected
    std::vector<int> signals;  // signals that the relay received, until take_signals()
    int interrupts = 0;

    // Since the last PrepareNode.
    double last_progress = 0;
    std::optional<Download> download;
    std::optional<Placement> placement;
    std::optional<RankFailure> prepare_failure;

    // The rank of the last StartRank.
    int pending_starts = 0;  // until this is 0, incoming messages are from an earlier rank
    int pid = 0;
    std::string phase = "load";
    std::vector<RankMessage> messages;
    std::optional<int> exit_status;

    void send(const RelayCommand& command) { channel.send(relay_command_json(command)); }
    // Reads pending messages, without blocking.
    void poll_messages();
};

// The link must outlive the rank.
std::unique_ptr<RankHandle> start_remote_rank(RelayLink& link, const Launch& launch, const std::string& hub);

}  // namespace reins
