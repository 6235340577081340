// The supervisor's end of the line to one relay, and the rank behind it.
#pragma once

#include <memory>

#include "control/nodes/relay.h"
#include "control/ranks/rank_process.h"
#include "schema/messages/rank_messages.h"

namespace reins {

struct RelayLink {
    std::string host;
    Channel channel;
    std::string lost;          // why the relay is gone; else empty
    std::vector<int> signals;  // that it was sent, until they are taken
    int interrupts = 0;

    // Since it was last told to prepare.
    double progressed = 0;
    std::optional<Download> download;
    std::optional<Placement> placement;
    std::optional<RankFailure> unready;

    // Of the rank that it was last told to start.
    int starts_unanswered = 0;  // until that is 0, what comes is of an earlier rank
    int pid = 0;
    std::string phase = "load";
    std::vector<Json> messages;
    std::optional<int> exit_status;

    void tell(const char* type, Json body) { channel.send(rank_message(type, std::move(body))); }
    // Takes in what has arrived, without waiting.
    void listen();
};

// The link must outlive the rank.
std::unique_ptr<RankHandle> start_behind(RelayLink& link, const Launch& launch, const std::string& hub);

}  // namespace reins
