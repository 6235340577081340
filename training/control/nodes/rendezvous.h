// How a relay finds rank 0's `reins`, and how each proves to the other that it knows the run's secret.
//
// The address and the secret are in a file in the run folder that only its owner can read. Each side sends a
// random challenge, and answers the other's with an HMAC. So the secret never crosses the network, and a file
// that an earlier start has left leads nowhere.
#pragma once

#include <list>
#include <thread>

#include "base/sockets/channel.h"
#include "schema/ranks/launcher.h"
#include "schema/run/run_folder.h"

namespace reins {

// How long the ranks wait for each other to start: REINS_JOIN_SECONDS, or 60.
double join_seconds();
std::string random_token();

struct Arrival {
    int rank = 0;
    std::string host;
    Channel channel;
};

// It has a thread of its own, since rank 0 is busy with its checks while the others arrive.
class Gate {
public:
    Gate(const RunFolder& run, const Seat& seat);
    Gate(const Gate&) = delete;
    Gate& operator=(const Gate&) = delete;
    ~Gate();

    // The run's folder, created if missing, and anchored.
    const RunFolder& run() const { return run_; }
    // Each rank arrives once.
    std::vector<Arrival> take_arrivals();
    // Removes the files of earlier starts. Only the holder of the run's lock may.
    void remove_stale_files() const;

private:
    struct Caller {
        Channel channel;
        std::string challenge;
        double since = 0;
    };

    void attend(const std::stop_token& stop);
    // Returns whether it is done with.
    bool examine(Caller& caller);

    RunFolder run_;
    fs::path file_;
    std::string secret_ = random_token();
    Descriptor listener_;
    std::vector<bool> taken_;  // by rank
    std::mutex mutex_;
    std::vector<Arrival> arrivals_;  // under mutex_
    std::jthread thread_;
};

// Tries until it is let in. Throws after join_seconds().
Channel pass_gate(const RunFolder& run, const Seat& seat);

}  // namespace reins
