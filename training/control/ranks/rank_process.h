// One reins-rank process and the channel to it.
#pragma once

#include <optional>
#include <vector>

#include "base/sockets/channel.h"
#include "schema/run/run_folder.h"

namespace reins {

// A rank on this machine or another. Destroying this ends it.
class RankHandle {
public:
    RankHandle() = default;
    RankHandle(const RankHandle&) = delete;
    RankHandle& operator=(const RankHandle&) = delete;
    virtual ~RankHandle() = default;

    // On its own machine; 0 until that is known.
    virtual int pid() const = 0;
    virtual pollfd watch() const = 0;

    // Neither waits.
    virtual void send(const Json& message) = 0;
    virtual std::vector<Json> receive() = 0;

    // As waitpid() gives it, once the process has ended.
    virtual std::optional<int> exit_status() = 0;
    // It does not wait either: a process can take long to let go of its GPU.
    virtual void kill() = 0;
};

class RankProcess final : public RankHandle {
public:
    // Its output is appended to its log in `run`. It reaches the other ranks through the network `interface`,
    // unless the user's variables name one. With none, they are all on this machine.
    RankProcess(const RunFolder& run, int rank, const std::string& interface = "");
    ~RankProcess() override;

    int pid() const override { return pid_; }
    pollfd watch() const override { return channel_.watch(); }
    void send(const Json& message) override { channel_.send(message); }
    std::vector<Json> receive() override;
    std::optional<int> exit_status() override;
    void kill() override;

private:
    int pid_ = 0;
    Channel channel_;
    Descriptor crash_file_;  // closed once a crash has been read from it
    std::optional<int> exit_status_;
};

}  // namespace reins
