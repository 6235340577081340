#include "control/nodes/relay_link.h"

#include <fmt/format.h>

#include "base/sockets/tcp.h"
#include "control/ranks/rank_group.h"

namespace reins {
namespace {

class RemoteRank final : public RankHandle {
public:
    explicit RemoteRank(RelayLink& link) : link_(link) {}
    ~RemoteRank() override { kill(); }

    int pid() const override { return link_.pid; }
    pollfd watch() const override { return link_.channel.watch(); }
    void send(const Json& message) override { link_.send("order", message); }
    std::vector<Json> receive() override { return std::exchange(link_.messages, {}); }
    std::optional<int> exit_status() override {
        link_.poll_messages();
        return link_.exit_status;
    }
    void kill() override { link_.send("kill", nullptr); }

private:
    RelayLink& link_;
};

void handle_relay_message(RelayLink& link, const std::string& type, Json& body) {
    if (type == "signal") {
        link.signals.push_back(body);
    } else if (type == "download") {
        link.download = {body.at("file"), body.at("done"), body.at("total")};
        link.last_progress = steady_seconds();
    } else if (type == "ready") {
        link.placement = {body.at("device"), body.at("threads"), body.at("gpu_uuid")};
        link.download.reset();
    } else if (type == "unready") {
        link.prepare_failure = body.get<RankFailure>();
    } else if (type == "started") {
        if (--link.pending_starts == 0) link.pid = body;
    } else if (link.pending_starts > 0) {
        return;
    } else if (type == "exited") {
        link.exit_status = body.get<int>();
    } else {
        if (body.at("type") == "heartbeat") link.phase = body.at("body").at("phase");
        link.messages.push_back(std::move(body));
    }
}

}  // namespace

void RelayLink::poll_messages() {
    if (!lost_reason.empty()) return;
    while (std::optional<Json> message = channel.receive())
        handle_relay_message(*this, message->at("type"), message->at("body"));
    if (channel.is_closed()) {
        lost_reason = "Its `reins` is gone: it was killed, or it exited after losing its connection.";
    } else if (is_connection_lost(channel.socket())) {
        lost_reason = fmt::format("Its node has not answered for {} s. The node or the network is down.",
                                  kPeerTimeoutSeconds);
    }
    if (lost_reason.empty() || exit_status) return;
    messages.push_back(rank_message("failure", RankFailure{RankFailure::Kind::Own, phase, lost_reason}));
    exit_status = 0;  // unknown; the failure message explains the exit
}

std::unique_ptr<RankHandle> start_remote_rank(RelayLink& link, const Launch& launch, const std::string& hub) {
    ++link.pending_starts;
    link.pid = 0;
    link.phase = "load";
    link.messages.clear();
    link.exit_status.reset();
    link.send("start", {{"launch", launch}, {"hub", hub}});
    return std::make_unique<RemoteRank>(link);
}

}  // namespace reins
