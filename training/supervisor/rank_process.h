// One reins-rank process and the channel to it. Destroying this ends the process.
#pragma once

#include <optional>
#include <vector>

#include "contract/lines.h"

namespace reins {

class RankProcess {
public:
    // Its output is appended to `log`.
    explicit RankProcess(const fs::path& log);
    RankProcess(const RankProcess&) = delete;
    RankProcess& operator=(const RankProcess&) = delete;
    ~RankProcess();

    int pid() const { return pid_; }
    int descriptor() const { return closed_ ? -1 : channel_.get(); }

    // Neither waits. What the rank has not taken yet goes out with later calls.
    void send(const Json& message);
    std::vector<Json> receive();

    // As waitpid() gives it, once the process has ended.
    std::optional<int> exit_status();
    // Returns when it is gone.
    void kill();

private:
    void flush();

    int pid_ = 0;
    Descriptor channel_;
    bool closed_ = false;
    std::string outgoing_;
    LineSplitter incoming_;
    std::optional<int> exit_status_;
};

}  // namespace reins
