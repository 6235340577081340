// The relays of a multi-node job, as rank 0's `reins` sees them, from before preflight until it exits.
#pragma once

#include "control/nodes/relay_link.h"
#include "control/nodes/rendezvous.h"
#include "control/ranks/rank_group.h"
#include "schema/run/run_plan.h"

namespace reins {

class NodeGroup {
public:
    NodeGroup(const RunFolder& run, const RankInfo& rank_info, PlaceRank place_rank);
    NodeGroup(const NodeGroup&) = delete;
    NodeGroup& operator=(const NodeGroup&) = delete;
    ~NodeGroup();

    const RunFolder& run() const { return rendezvous_->run(); }
    // Whether the launcher has started this run before, and is now repeating its command.
    bool repeats_start() const;
    // Records this launch for repeats_start(). Requires the run's lock.
    void claim_run() const;

    // Asks each relay to prepare, as soon as it has joined.
    void prepare(const RunPlan& plan);
    bool is_ready() const;
    // The job's health before the ranks start. The result has no rank states.
    HealthVerdict check_health(const HealthConfig& config) const;
    std::optional<Download> download() const;
    // Returns where each rank is. Throws InputError if two would share a GPU.
    std::vector<RankStatus> start(Launch launch, RankGroup& ranks);
    // Whether every relay is connected. If one is missing, only the launcher can restart the ranks.
    bool is_complete() const;

    void add_descriptors(std::vector<pollfd>& descriptors) const;
    // Accepts new relays and reads pending messages, without blocking.
    void poll_messages();

    struct Signal {
        int rank;
        int number;
        bool is_forced;  // this is the relay's second SIGINT
    };
    std::vector<Signal> take_signals();

    // Tells every relay to exit with `status`, and waits briefly for them.
    void shut_down(int status, const std::string& text);

private:
    std::vector<int> missing_ranks() const;
    std::string hub_address() const;

    RankInfo rank_info_;
    PlaceRank place_rank_;
    Placement own_placement_;
    double join_seconds_ = join_seconds();
    bool created_folder_;
    std::optional<Rendezvous> rendezvous_;
    double opened_at_ = steady_seconds();
    std::map<int, RelayLink> relays_;     // by rank
    std::optional<PrepareNode> request_;  // while the relays prepare
    fs::path store_file_;
};

}  // namespace reins
