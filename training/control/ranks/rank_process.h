// One reins-rank process and the channel to it.
#pragma once

#include <optional>
#include <vector>

#include "base/process/subprocess.h"
#include "base/sockets/channel.h"
#include "schema/messages/rank_messages.h"
#include "schema/run/run_folder.h"

namespace reins {

// A rank on this node or another. Destroying the handle kills the rank.
class RankHandle {
public:
    RankHandle() = default;
    RankHandle(const RankHandle&) = delete;
    RankHandle& operator=(const RankHandle&) = delete;
    virtual ~RankHandle() = default;

    // The process id on its own node; 0 until it is known.
    virtual int pid() const = 0;
    virtual pollfd watch() const = 0;

    // Neither blocks.
    virtual void send(const RankCommand& command) = 0;
    virtual std::vector<RankMessage> receive() = 0;

    // The status from waitpid(), once the process has ended.
    virtual std::optional<int> exit_status() = 0;
    // Does not block: a process can take long to release its GPU.
    virtual void kill() = 0;
};

class RankProcess final : public RankHandle {
public:
    // The rank's output is appended to its log in `run`. It reaches the other ranks through the network
    // `interface`, unless the user's environment names one. An empty `interface` means that all ranks are on
    // this machine.
    RankProcess(const RunFolder& run, int rank, const std::string& interface = "");

    int pid() const override { return process_.pid(); }
    pollfd watch() const override { return channel_.watch(); }
    void send_launch(const Launch& launch) { channel_.send(launch); }
    void send(const RankCommand& command) override { channel_.send(command); }
    std::vector<RankMessage> receive() override;
    std::optional<int> exit_status() override;
    void kill() override { process_.kill(); }

private:
    Channel channel_;
    Descriptor crash_file_;  // closed once a crash has been read from it
    std::optional<int> exit_status_;
    Subprocess process_;  // last, so that the rank is killed before it sees its channel close
};

}  // namespace reins
