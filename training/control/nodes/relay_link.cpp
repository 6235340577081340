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
    void send(const RankCommand& command) override { link_.send(command); }
    std::vector<RankMessage> receive() override { return std::exchange(link_.messages, {}); }
    std::optional<int> exit_status() override {
        link_.poll_messages();
        return link_.exit_status;
    }
    void kill() override { link_.send(KillRank{}); }

private:
    RelayLink& link_;
};

void handle_relay_message(RelayLink& link, const RelayMessage& message) {
    if (const auto* signalled = std::get_if<RelaySignalled>(&message)) {
        link.signals.push_back(signalled->signal);
    } else if (const auto* download = std::get_if<NodeDownload>(&message)) {
        link.download = {download->file, download->done, download->total};
        link.last_progress = steady_seconds();
    } else if (const auto* placement = std::get_if<Placement>(&message)) {
        link.placement = *placement;
        link.download.reset();
    } else if (const auto* failure = std::get_if<RankFailure>(&message)) {
        link.prepare_failure = *failure;
    } else if (const auto* started = std::get_if<RankStarted>(&message)) {
        if (--link.pending_starts == 0) link.pid = started->pid;
    } else if (link.pending_starts == 0) {
        link.exit_status = std::get<RankExited>(message).status;
    }
}

void handle_rank_message(RelayLink& link, RankMessage message) {
    if (link.pending_starts > 0) return;
    if (const auto* heartbeat = std::get_if<Heartbeat>(&message)) link.phase = heartbeat->phase;
    link.messages.push_back(std::move(message));
}

}  // namespace

void RelayLink::poll_messages() {
    if (!lost_reason.empty()) return;
    while (const std::optional<Packet> packet = channel.receive_packet()) {
        if (packet->frame) {
            handle_rank_message(*this, decode_rank_message(*packet->frame));
        } else {
            handle_relay_message(*this, relay_message_from(packet->message));
        }
    }
    if (channel.is_closed()) {
        lost_reason = "Its `reins` process was killed, or exited after losing its connection.";
    } else if (is_connection_lost(channel.socket())) {
        lost_reason = fmt::format("Its node has not answered for {} s. The node or the network is down.",
                                  kPeerTimeoutSeconds);
    }
    if (lost_reason.empty() || exit_status) return;
    messages.emplace_back(RankFailure{RankFailure::Kind::Own, phase, lost_reason});
    exit_status = 0;  // unknown; the failure message explains the exit
}

std::unique_ptr<RankHandle> start_remote_rank(RelayLink& link, const Launch& launch, const std::string& hub) {
    ++link.pending_starts;
    link.pid = 0;
    link.phase = "load";
    link.messages.clear();
    link.exit_status.reset();
    link.send(StartRank{launch, hub});
    return std::make_unique<RemoteRank>(link);
}

}  // namespace reins
