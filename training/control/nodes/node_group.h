// The relays of a launcher's job, as rank 0's `reins` sees them, from before its checks until its exit.
#pragma once

#include "control/nodes/relay_link.h"
#include "control/nodes/rendezvous.h"
#include "control/ranks/rank_group.h"
#include "schema/run/run_plan.h"

namespace reins {

class Crew {
public:
    Crew(const RunFolder& run, const Seat& seat, PlaceRank place);
    Crew(const Crew&) = delete;
    Crew& operator=(const Crew&) = delete;
    ~Crew();

    const RunFolder& run() const { return gate_->run(); }
    // Whether the launcher has started this run before, and now repeats its command.
    bool repeats_start() const;
    // Notes that for the next time. Call it with the run's lock.
    void claim_run() const;

    // Has each relay get ready, as soon as it has joined.
    void prepare(const RunPlan& plan);
    bool is_ready() const;
    // Of the time until the ranks start. It has no states.
    Verdict judge(const HealthConfig& config) const;
    std::optional<Download> download() const;
    // Returns where each rank is. Throws InputError if two would share a GPU.
    std::vector<RankStatus> start(Launch launch, RankGroup& ranks);
    // With a relay missing, only the launcher can start the ranks again.
    bool is_whole() const;

    void add_descriptors(std::vector<pollfd>& descriptors) const;
    // Takes in new relays and what has arrived, without waiting.
    void listen();

    struct Signal {
        int rank;
        int number;
        bool insists;  // it is that relay's second SIGINT
    };
    std::vector<Signal> take_signals();

    // Tells every relay to exit with `status`, and waits a moment for them to.
    void dismiss(int status, const std::string& text);

private:
    std::vector<int> missing_ranks() const;
    std::string hub_address() const;

    Seat seat_;
    PlaceRank place_;
    Placement own_placement_;
    double join_seconds_ = join_seconds();
    bool made_folder_;
    std::optional<Gate> gate_;
    double opened_ = steady_seconds();
    std::map<int, RelayLink> relays_;  // by rank
    Json request_;                     // to prepare; null until there is a plan
    fs::path rendezvous_;
};

}  // namespace reins
