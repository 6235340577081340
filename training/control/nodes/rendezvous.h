// How a relay finds rank 0's `reins`, and how each proves to the other that it knows the run's secret.
//
// The address and the secret are in a file in the run folder that only its owner can read. Each side sends a
// random challenge, and answers the other's with an HMAC. So the secret never crosses the network, and a
// stale file from an earlier start is useless.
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

struct JoinedRelay {
    int rank = 0;
    std::string host;
    Channel channel;
};

// Accepts the relays on its own thread, since rank 0 is busy with preflight while they connect.
class Rendezvous {
public:
    Rendezvous(const RunFolder& run, const RankInfo& rank_info);
    Rendezvous(const Rendezvous&) = delete;
    Rendezvous& operator=(const Rendezvous&) = delete;
    ~Rendezvous();

    // The run's folder, created if missing, and anchored.
    const RunFolder& run() const { return run_; }
    // Returns the relays that have joined since the last call. Each rank joins once.
    std::vector<JoinedRelay> take_joined();
    // Removes the files of earlier starts. Requires the run's lock.
    void remove_stale_files() const;

private:
    struct PendingConnection {
        Channel channel;
        std::string challenge;
        double since = 0;
    };

    void accept_loop(const std::stop_token& stop);
    // Returns true once the connection has been accepted or rejected.
    bool advance_handshake(PendingConnection& connection);

    RunFolder run_;
    fs::path file_;
    std::string secret_ = random_token();
    Descriptor listener_;
    std::vector<bool> taken_;  // by rank
    std::mutex mutex_;
    std::vector<JoinedRelay> joined_;  // guarded by mutex_
    std::jthread thread_;
};

// Retries until the supervisor accepts this relay. Throws after join_seconds().
Channel join_rendezvous(const RunFolder& run, const RankInfo& rank_info);

}  // namespace reins
