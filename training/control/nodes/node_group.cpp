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

constexpr double kLateAfterSeconds = 5;

fs::path origins_file(const RunFolder& run) {
    return run.file("launched-by");
}

HealthVerdict verdict_on(int rank, std::string text, bool fatal, bool is_input_error = false) {
    return {.diagnosis = Diagnosis{.rank = rank, .text = std::move(text), .is_input_error = is_input_error},
            .fatal = fatal};
}

void check_distinct_gpus(const std::vector<Placement>& placements, const std::vector<RankStatus>& ranks) {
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

NodeGroup::NodeGroup(const RunFolder& run, const RankInfo& rank_info, PlaceRank place_rank)
    : rank_info_(rank_info),
      place_rank_(std::move(place_rank)),
      created_folder_(!fs::exists(run.root())),
      rendezvous_(std::in_place, run, rank_info) {}

NodeGroup::~NodeGroup() {
    const fs::path folder = run().root();
    rendezvous_.reset();
    std::error_code ignored;
    fs::remove(store_file_, ignored);
    if (created_folder_)
        fs::remove(folder, ignored);  // succeeds only if it is empty, as when preflight refused the run
}

bool NodeGroup::repeats_start() const {
    std::ifstream origins(origins_file(run()));
    for (std::string origin; std::getline(origins, origin);) {
        if (std::ranges::count(rank_info_.earlier_origins, origin) > 0) return run().holds_run();
    }
    return false;
}

void NodeGroup::claim_run() const {
    rendezvous_->remove_stale_files();
    write_file_atomically(origins_file(run()), fmt::format("{}\n", fmt::join(rank_info_.origins, "\n")));
}

void NodeGroup::prepare(const RunPlan& plan) {
    request_ = PrepareNode{REINS_VERSION, plan.config, plan.models};
    for (auto& [rank, relay] : relays_) {
        relay.placement.reset();
        relay.prepare_failure.reset();
        relay.last_progress = steady_seconds();
        relay.send(*request_);
    }
    own_placement_ = place_rank_(plan.config);
}

std::vector<int> NodeGroup::missing_ranks() const {
    std::vector<int> missing;
    for (int rank = 1; rank < rank_info_.ranks; ++rank) {
        if (!relays_.contains(rank)) missing.push_back(rank);
    }
    return missing;
}

bool NodeGroup::is_complete() const {
    return missing_ranks().empty() &&
           std::ranges::all_of(relays_, [](const auto& entry) { return entry.second.lost_reason.empty(); });
}

bool NodeGroup::is_ready() const {
    return is_complete() &&
           std::ranges::all_of(relays_, [](const auto& entry) { return entry.second.placement.has_value(); });
}

HealthVerdict NodeGroup::check_health(const HealthConfig& config) const {
    for (const auto& [rank, relay] : relays_) {
        if (!relay.prepare_failure && relay.lost_reason.empty()) continue;
        return verdict_on(
            rank,
            fmt::format("Rank {} cannot start on {}. {}", rank, relay.host,
                        relay.prepare_failure ? relay.prepare_failure->text : relay.lost_reason),
            true, relay.prepare_failure && relay.prepare_failure->kind == RankFailure::Kind::Refused);
    }
    const double now = steady_seconds();
    const double timeout = std::min<double>(join_seconds_, config.abort_seconds);
    if (const std::vector<int> missing = missing_ranks();
        !missing.empty() && now - opened_at_ > std::min(kLateAfterSeconds, timeout)) {
        const bool fatal = now - opened_at_ > timeout;
        const char* limit = timeout < join_seconds_ ? "health.abort_seconds" : "REINS_JOIN_SECONDS";
        return verdict_on(
            missing.front(),
            fmt::format("No connection from {} of {}. Check that {} has started every rank, that all nodes "
                        "share the run's folder, and that they can reach {}.{}",
                        name_ranks(missing), rank_info_.ranks, rank_info_.launcher, host_name(),
                        fatal ? fmt::format(" The run was ended after {} s ({}).", timeout, limit) : ""),
            fatal);
    }
    for (const auto& [rank, relay] : relays_) {
        if (!request_ || relay.placement) continue;
        // Another rank on the same node may be downloading for both.
        double last_progress = relay.last_progress;
        for (const auto& other : relays_) {
            if (other.second.host == relay.host)
                last_progress = std::max(last_progress, other.second.last_progress);
        }
        const bool fatal = now - last_progress > config.abort_seconds;
        if (!fatal && now - last_progress <= config.stall_seconds) continue;
        return verdict_on(
            rank,
            fmt::format("Rank {} makes no progress fetching its models and files on {}.{}", rank, relay.host,
                        fatal ? fmt::format(" The run was ended after {} s (health.abort_seconds).",
                                            config.abort_seconds)
                              : ""),
            fatal);
    }
    return {};
}

std::optional<Download> NodeGroup::download() const {
    for (const auto& [rank, relay] : relays_) {
        if (!relay.download) continue;
        return Download{fmt::format("{} on {}", relay.download->file, relay.host), relay.download->done_bytes,
                        relay.download->total_bytes};
    }
    return std::nullopt;
}

// The address at which another node has reached this one. Empty if all ranks are on this node.
std::string NodeGroup::hub_address() const {
    for (const auto& [rank, relay] : relays_) {
        const Descriptor& socket = relay.channel.socket();
        if (std::string own = local_endpoint(socket).address; own != peer_endpoint(socket).address)
            return own;
    }
    return "";
}

std::vector<RankStatus> NodeGroup::start(Launch launch, RankGroup& ranks) {
    std::vector<Placement> placements = {own_placement_};
    for (const auto& [rank, relay] : relays_) placements.push_back(relay.placement.value());
    // Different thread counts would round sums differently, and the ranks' weights would diverge.
    launch.threads = std::ranges::min(placements, {}, &Placement::threads).threads;
    launch.ranks = rank_info_.ranks;
    std::vector<RankStatus> statuses(rank_info_.ranks);
    for (int rank = 0; rank < rank_info_.ranks; ++rank) {
        statuses[rank] = {.rank = rank,
                          .device = placements[rank].device,
                          .threads = launch.threads,
                          .host = rank == 0 ? host_name() : relays_.at(rank).host};
    }
    check_distinct_gpus(placements, statuses);

    // A new name each time, so that no node reads an earlier start's addresses from its file cache.
    std::error_code ignored;
    fs::remove(store_file_, ignored);
    launch.rendezvous = fmt::format(".{}-{}", kRendezvousFile, random_token().substr(0, 12));
    store_file_ = run().file(launch.rendezvous);
    open_file(store_file_, O_WRONLY | O_CREAT);
    fs::permissions(store_file_, fs::perms::owner_read | fs::perms::owner_write, ignored);

    const std::string hub = hub_address();
    const auto ranks_on_same_node = [&](int rank) {
        return static_cast<int>(std::ranges::count(statuses, statuses[rank].host, &RankStatus::host));
    };
    launch.device = own_placement_.device;
    launch.local_ranks = ranks_on_same_node(0);
    auto own = std::make_unique<RankProcess>(run(), 0, interface_of(hub));
    own->send_launch(launch);
    ranks.add(std::move(own));
    for (auto& [rank, relay] : relays_) {
        launch.rank = rank;
        launch.device = placements[rank].device;
        launch.local_ranks = ranks_on_same_node(rank);
        ranks.add(start_remote_rank(relay, launch, hub));
    }
    request_.reset();
    return statuses;
}

void NodeGroup::add_descriptors(std::vector<pollfd>& descriptors) const {
    for (const auto& [rank, relay] : relays_) descriptors.push_back(relay.channel.watch());
}

void NodeGroup::poll_messages() {
    for (JoinedRelay& joined : rendezvous_->take_joined()) {
        RelayLink& relay = relays_[joined.rank];
        relay = {
            .host = joined.host, .channel = std::move(joined.channel), .last_progress = steady_seconds()};
        if (request_) relay.send(*request_);
    }
    for (auto& [rank, relay] : relays_) relay.poll_messages();
}

std::vector<NodeGroup::Signal> NodeGroup::take_signals() {
    std::vector<Signal> signals;
    for (auto& [rank, relay] : relays_) {
        for (const int number : std::exchange(relay.signals, {}))
            signals.push_back({rank, number, number == SIGINT && ++relay.interrupts > 1});
    }
    return signals;
}

void NodeGroup::shut_down(int status, const std::string& text) {
    request_.reset();
    // The run can be refused before the other ranks have started, and they need to be notified too.
    constexpr double late_join_seconds = 10;
    const auto pause = [] { std::this_thread::sleep_for(std::chrono::milliseconds(10)); };
    for (poll_messages(); !missing_ranks().empty() &&
                          steady_seconds() - opened_at_ < std::min(late_join_seconds, join_seconds_);
         poll_messages())
        pause();
    for (auto& [rank, relay] : relays_) relay.send(EndRelay{status, text});
    const auto is_gone = [](const auto& entry) { return !entry.second.lost_reason.empty(); };
    for (const double deadline = steady_seconds() + 2;
         !std::ranges::all_of(relays_, is_gone) && steady_seconds() < deadline; poll_messages())
        pause();
}

}  // namespace reins
