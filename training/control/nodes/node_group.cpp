#include "control/nodes/node_group.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "base/process/process.h"
#include "base/sockets/tcp.h"
#include "schema/ranks/collective_mismatch.h"

namespace reins {
namespace {

constexpr double kLateAfter = 5;

fs::path origins_file(const RunFolder& run) {
    return run.file("launched-by");
}

Verdict verdict_on(int rank, std::string text, bool fatal, bool refused = false) {
    return {.diagnosis = Diagnosis{rank, std::move(text)}, .fatal = fatal, .refused = refused};
}

void check_own_gpus(const std::vector<Placement>& placements, const std::vector<RankStatus>& ranks) {
    std::map<std::string, int> users;
    for (const RankStatus& rank : ranks) {
        const std::string& gpu = placements[rank.rank].gpu_uuid;
        if (gpu.empty() || users.emplace(gpu, rank.rank).second) continue;
        throw InputError(
            "devices.ranks",
            fmt::format("Ranks {} and {} would share one GPU on {}.", users[gpu], rank.rank, rank.host),
            "Start one process for each GPU, and check CUDA_VISIBLE_DEVICES and devices.ids.");
    }
}

}  // namespace

Crew::Crew(const RunFolder& run, const Seat& seat, PlaceRank place)
    : seat_(seat),
      place_(std::move(place)),
      made_folder_(!fs::exists(run.root())),
      gate_(std::in_place, run, seat) {}

Crew::~Crew() {
    const fs::path folder = run().root();
    gate_.reset();
    std::error_code ignored;
    fs::remove(rendezvous_, ignored);
    if (made_folder_) fs::remove(folder, ignored);  // only if it is empty, as after a refusal
}

bool Crew::repeats_start() const {
    std::ifstream origins(origins_file(run()));
    for (std::string origin; std::getline(origins, origin);) {
        if (std::ranges::count(seat_.earlier_origins, origin) > 0) return run().holds_run();
    }
    return false;
}

void Crew::claim_run() const {
    gate_->remove_stale_files();
    write_file_atomically(origins_file(run()), fmt::format("{}\n", fmt::join(seat_.origins, "\n")));
}

void Crew::prepare(const RunPlan& plan) {
    request_ = {{"version", REINS_VERSION}, {"config", plan.config}, {"models", plan.models}};
    for (auto& [rank, relay] : relays_) {
        relay.placement.reset();
        relay.unready.reset();
        relay.progressed = steady_seconds();
        relay.tell("prepare", request_);
    }
    own_placement_ = place_(plan.config);
}

std::vector<int> Crew::missing_ranks() const {
    std::vector<int> missing;
    for (int rank = 1; rank < seat_.ranks; ++rank) {
        if (!relays_.contains(rank)) missing.push_back(rank);
    }
    return missing;
}

bool Crew::is_whole() const {
    return missing_ranks().empty() &&
           std::ranges::all_of(relays_, [](const auto& entry) { return entry.second.lost.empty(); });
}

bool Crew::is_ready() const {
    return is_whole() &&
           std::ranges::all_of(relays_, [](const auto& entry) { return entry.second.placement.has_value(); });
}

Verdict Crew::judge(const HealthConfig& config) const {
    for (const auto& [rank, relay] : relays_) {
        if (!relay.unready && relay.lost.empty()) continue;
        return verdict_on(rank,
                          fmt::format("Rank {} cannot start on {}. {}", rank, relay.host,
                                      relay.unready ? relay.unready->text : relay.lost),
                          true, relay.unready && relay.unready->kind == RankFailure::Kind::Refused);
    }
    const double now = steady_seconds();
    const double patience = std::min<double>(join_seconds_, config.abort_seconds);
    if (const std::vector<int> missing = missing_ranks();
        !missing.empty() && now - opened_ > std::min(kLateAfter, patience)) {
        const bool fatal = now - opened_ > patience;
        const char* limit = patience < join_seconds_ ? "health.abort_seconds" : "REINS_JOIN_SECONDS";
        return verdict_on(
            missing.front(),
            fmt::format(
                "Nothing has come from {} of {}. See whether {} has started every rank, whether all machines "
                "share the run's folder, and whether they can reach {}.{}",
                name_ranks(missing), seat_.ranks, seat_.launcher, host_name(),
                fatal ? fmt::format(" The run was ended after {} s ({}).", patience, limit) : ""),
            fatal);
    }
    for (const auto& [rank, relay] : relays_) {
        if (request_.is_null() || relay.placement) continue;
        // Another rank on its machine may be downloading for both.
        double progressed = relay.progressed;
        for (const auto& other : relays_) {
            if (other.second.host == relay.host) progressed = std::max(progressed, other.second.progressed);
        }
        const bool fatal = now - progressed > config.abort_seconds;
        if (!fatal && now - progressed <= config.stall_seconds) continue;
        return verdict_on(
            rank,
            fmt::format("Rank {} makes no progress in getting its models and files on {}.{}", rank,
                        relay.host,
                        fatal ? fmt::format(" The run was ended after {} s (health.abort_seconds).",
                                            config.abort_seconds)
                              : ""),
            fatal);
    }
    return {};
}

std::optional<Download> Crew::download() const {
    for (const auto& [rank, relay] : relays_) {
        if (!relay.download) continue;
        return Download{fmt::format("{} on {}", relay.download->file, relay.host), relay.download->done_bytes,
                        relay.download->total_bytes};
    }
    return std::nullopt;
}

// Where another machine has reached this one; empty if all ranks are here.
std::string Crew::hub_address() const {
    for (const auto& [rank, relay] : relays_) {
        const Descriptor& socket = relay.channel.socket();
        if (std::string own = own_end(socket).address; own != far_end(socket).address) return own;
    }
    return "";
}

std::vector<RankStatus> Crew::start(Launch launch, RankGroup& ranks) {
    std::vector<Placement> placements = {own_placement_};
    for (const auto& [rank, relay] : relays_) placements.push_back(relay.placement.value());
    // Another thread count would round sums differently, and the ranks' weights would part.
    launch.threads = std::ranges::min(placements, {}, &Placement::threads).threads;
    launch.ranks = seat_.ranks;
    std::vector<RankStatus> statuses(seat_.ranks);
    for (int rank = 0; rank < seat_.ranks; ++rank) {
        statuses[rank] = {.rank = rank,
                          .device = placements[rank].device,
                          .threads = launch.threads,
                          .host = rank == 0 ? host_name() : relays_.at(rank).host};
    }
    check_own_gpus(placements, statuses);

    // A new name each time, so that no machine reads an earlier start's addresses from its cache.
    std::error_code ignored;
    fs::remove(rendezvous_, ignored);
    launch.rendezvous = fmt::format(".{}-{}", kRendezvousFile, random_token().substr(0, 12));
    rendezvous_ = run().file(launch.rendezvous);
    open_file(rendezvous_, O_WRONLY | O_CREAT);
    fs::permissions(rendezvous_, fs::perms::owner_read | fs::perms::owner_write, ignored);

    const std::string hub = hub_address();
    const auto ranks_beside = [&](int rank) {
        return static_cast<int>(std::ranges::count(statuses, statuses[rank].host, &RankStatus::host));
    };
    launch.device = own_placement_.device;
    launch.local_ranks = ranks_beside(0);
    auto own = std::make_unique<RankProcess>(run(), 0, interface_of(hub));
    own->send(launch);
    ranks.add(std::move(own));
    for (auto& [rank, relay] : relays_) {
        launch.rank = rank;
        launch.device = placements[rank].device;
        launch.local_ranks = ranks_beside(rank);
        ranks.add(start_behind(relay, launch, hub));
    }
    request_ = nullptr;
    return statuses;
}

void Crew::add_descriptors(std::vector<pollfd>& descriptors) const {
    for (const auto& [rank, relay] : relays_) descriptors.push_back(relay.channel.watch());
}

void Crew::listen() {
    for (Arrival& arrival : gate_->take_arrivals()) {
        RelayLink& relay = relays_[arrival.rank];
        relay = {.host = arrival.host, .channel = std::move(arrival.channel), .progressed = steady_seconds()};
        if (!request_.is_null()) relay.tell("prepare", request_);
    }
    for (auto& [rank, relay] : relays_) relay.listen();
}

std::vector<Crew::Signal> Crew::take_signals() {
    std::vector<Signal> signals;
    for (auto& [rank, relay] : relays_) {
        for (const int number : std::exchange(relay.signals, {}))
            signals.push_back({rank, number, number == SIGINT && ++relay.interrupts > 1});
    }
    return signals;
}

void Crew::dismiss(int status, const std::string& text) {
    request_ = nullptr;
    // A refusal can come before the others have started, and they should hear of it too.
    constexpr double for_latecomers = 10;
    const auto pause = [] { std::this_thread::sleep_for(std::chrono::milliseconds(10)); };
    for (listen();
         !missing_ranks().empty() && steady_seconds() - opened_ < std::min(for_latecomers, join_seconds_);
         listen())
        pause();
    for (auto& [rank, relay] : relays_) relay.tell("end", {{"status", status}, {"text", text}});
    const auto is_gone = [](const auto& entry) { return !entry.second.lost.empty(); };
    for (const double deadline = steady_seconds() + 2;
         !std::ranges::all_of(relays_, is_gone) && steady_seconds() < deadline; listen())
        pause();
}

}  // namespace reins
