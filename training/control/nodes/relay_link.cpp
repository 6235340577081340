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
    void send(const Json& message) override { link_.tell("order", message); }
    std::vector<Json> receive() override { return std::exchange(link_.messages, {}); }
    std::optional<int> exit_status() override {
        link_.listen();
        return link_.exit_status;
    }
    void kill() override { link_.tell("kill", nullptr); }

private:
    RelayLink& link_;
};

void take_message(RelayLink& link, const std::string& type, Json& body) {
    if (type == "signal") {
        link.signals.push_back(body);
    } else if (type == "download") {
        link.download = {body.at("file"), body.at("done"), body.at("total")};
        link.progressed = steady_seconds();
    } else if (type == "ready") {
        link.placement = {body.at("device"), body.at("threads"), body.at("gpu_uuid")};
        link.download.reset();
    } else if (type == "unready") {
        link.unready = body.get<RankFailure>();
    } else if (type == "started") {
        if (--link.starts_unanswered == 0) link.pid = body;
    } else if (link.starts_unanswered > 0) {
        return;
    } else if (type == "exited") {
        link.exit_status = body.get<int>();
    } else {
        if (body.at("type") == "heartbeat") link.phase = body.at("body").at("phase");
        link.messages.push_back(std::move(body));
    }
}

}  // namespace

void RelayLink::listen() {
    if (!lost.empty()) return;
    while (std::optional<Json> message = channel.receive())
        take_message(*this, message->at("type"), message->at("body"));
    if (channel.is_closed()) {
        lost = "Its `reins` is gone: it was killed, or it ended for lack of a connection.";
    } else if (is_cut(channel.socket())) {
        lost = fmt::format("Its machine has not answered for {} s. It is down, or the link is cut.",
                           kCutAfterSeconds);
    }
    if (lost.empty() || exit_status) return;
    messages.push_back(rank_message("failure", RankFailure{RankFailure::Kind::Own, phase, lost}));
    exit_status = 0;  // not known, and the failure speaks for it
}

std::unique_ptr<RankHandle> start_behind(RelayLink& link, const Launch& launch, const std::string& hub) {
    ++link.starts_unanswered;
    link.pid = 0;
    link.phase = "load";
    link.messages.clear();
    link.exit_status.reset();
    link.tell("start", {{"launch", launch}, {"hub", hub}});
    return std::make_unique<RemoteRank>(link);
}

}  // namespace reins
