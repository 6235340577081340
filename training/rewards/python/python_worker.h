// One process of a worker script in resources/python, and the socket to it.
#pragma once

#include <poll.h>

#include <chrono>

#include "base/json/json_lines.h"
#include "base/process/subprocess.h"

namespace reins {

// The worker and all its child processes exit when this object is destroyed or this process dies.
class PythonWorker {
public:
    using Clock = std::chrono::steady_clock;

    // Throws InputError if the interpreter cannot be started.
    explicit PythonWorker(const std::string& interpreter, const std::string& script = "reward_worker.py");
    PythonWorker(const PythonWorker&) = delete;
    PythonWorker& operator=(const PythonWorker&) = delete;
    ~PythonWorker();

    // Neither call blocks. receive() also sends any pending output.
    void send(const Json& message);
    std::optional<Json> receive();
    // What to poll before calling receive() again.
    pollfd poll_request() const;

    // How the worker ended, such as "exited with status 1". Empty until receive() has seen it end.
    const std::string& exit_reason() const { return exit_reason_; }
    // Lets the worker exit by itself, so that its files are flushed. The destructor then waits briefly for
    // the exit.
    void request_exit();

private:
    // False if the worker still runs at the deadline. It is not reaped, so its process group id cannot be
    // reused.
    bool wait_for_exit(Clock::time_point deadline);

    Subprocess process_;
    Descriptor channel_;
    std::string outgoing_;
    LineSplitter incoming_;
    std::string exit_reason_;
    Clock::time_point exit_deadline_;
};

// Returns when a worker is ready, at the deadline, or on a signal.
void wait_for_workers(std::vector<pollfd> poll_requests, PythonWorker::Clock::time_point deadline);

}  // namespace reins
