// One process of resources/python/reward_worker.py, and the socket to it.
#pragma once

#include <poll.h>

#include <chrono>

#include "base/json/json_lines.h"

namespace reins {

// Once this is destroyed, or this process dies, the worker and all that it started are gone.
class PythonWorker {
public:
    using Clock = std::chrono::steady_clock;

    // Throws InputError if the interpreter cannot be started.
    explicit PythonWorker(const std::string& interpreter);
    PythonWorker(const PythonWorker&) = delete;
    PythonWorker& operator=(const PythonWorker&) = delete;
    ~PythonWorker();

    // Neither of these waits. receive() also goes on sending.
    void send(const Json& message);
    std::optional<Json> receive();
    // What to wait for before receive() is worth calling again.
    pollfd awaited() const;

    // Once receive() has met its end: "exited with status 1", or the like. Before that, "".
    const std::string& ending() const { return ending_; }
    // Lets it end by itself, so that its files are flushed. The destructor then waits a little for that.
    void dismiss();

private:
    // False if it still runs at the deadline. It is not reaped, so its group's number stays ours.
    bool wait_for_exit(Clock::time_point deadline);

    int pid_ = 0;
    Descriptor channel_;
    std::string outgoing_;
    LineSplitter incoming_;
    std::string ending_;
    Clock::time_point grace_;
};

// Returns when one of them is ready, at the deadline, or on a signal.
void wait_for_workers(std::vector<pollfd> awaited, PythonWorker::Clock::time_point deadline);

}  // namespace reins
