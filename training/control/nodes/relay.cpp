#include "control/nodes/relay.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <future>
#include <iostream>

#include "assets/models/planned_model.h"
#include "base/process/process.h"
#include "base/process/signals.h"
#include "base/sockets/tcp.h"
#include "control/nodes/rendezvous.h"
#include "control/ranks/rank_group.h"
#include "control/runs/rollback.h"
#include "schema/run/lock_holder.h"

namespace reins {
namespace {

struct PreparedNode {
    Placement placement;
    std::map<std::string, std::string> model_folders;
};

void check_same_setup(const RunFolder& run, const PrepareNode& request) {
    if (request.version != REINS_VERSION) {
        throw InputError("",
                         fmt::format("It has Reins {}, and rank 0 has {}.", REINS_VERSION, request.version),
                         "Use the same build on all nodes.");
    }
    refresh_folder(run.access_path());
    if (const std::optional<std::string> file = changed_input(run)) {
        throw InputError("", *file + " is missing there, or differs from rank 0's.",
                         "Put it on the shared disk, or put the same file at that path on all nodes.");
    }
}

class Relay {
public:
    Relay(RunFolder run, RankInfo rank_info, PlaceRank place)
        : run_(std::move(run)),
          rank_info_(std::move(rank_info)),
          place_rank_(std::move(place)),
          supervisor_(join_rendezvous(run_, rank_info_)) {
        run_ = run_.anchored();
    }

    int run() {
        while (true) {
            std::vector<pollfd> descriptors = {{signals_.descriptor(), POLLIN, 0}, supervisor_.watch()};
            if (rank_) descriptors.push_back(rank_->watch());
            ::poll(descriptors.data(), descriptors.size(), 50);

            while (const int signal = signals_.take()) send(RelaySignalled{signal});
            while (const std::optional<Json> message = supervisor_.receive()) {
                const RelayCommand command = relay_command_from(*message);
                if (const auto* ending = std::get_if<EndRelay>(&command))
                    return end(ending->status, ending->text);
                execute(command);
            }
            if (supervisor_.is_closed() || is_connection_lost(supervisor_.socket()))
                return end_without_supervisor();
            if (preparing_.valid()) poll_preparation();
            if (rank_) poll_rank();
        }
    }

private:
    void send(const RelayMessage& message) { supervisor_.send(relay_message_json(message)); }
    void forward(const RankMessage& message) { supervisor_.send_frame(encode_rank_message(message)); }

    static RankFailure failure_to_load(RankFailure::Kind kind, const std::exception& error) {
        return {kind, "load", with_real_paths(error.what())};
    }

    void execute(const RelayCommand& command) {
        if (const auto* request = std::get_if<PrepareNode>(&command)) {
            // In the background, so that signals and the supervisor's exit are noticed during a download.
            if (!preparing_.valid())
                preparing_ =
                    std::async(std::launch::async, [this, copy = *request] { return prepare(copy); });
        } else if (const auto* start_rank = std::get_if<StartRank>(&command)) {
            start(start_rank->launch, start_rank->hub);
        } else if (const auto* for_rank = std::get_if<RankCommand>(&command); for_rank != nullptr && rank_) {
            if (for_rank->action == RankCommand::Action::Save) refresh_folder(run_.checkpoints());
            rank_->send(*for_rank);
        } else if (std::holds_alternative<KillRank>(command) && rank_) {
            rank_->kill();
        }
    }

    PreparedNode prepare(const PrepareNode& request) {
        check_same_setup(run_, request);
        PreparedNode prepared{place_rank_(request.config)};
        const auto on_progress = [&](const std::string& file, int64_t done, int64_t total) {
            const std::lock_guard lock(mutex_);
            download_ = NodeDownload{file, done, total};
            return true;
        };
        for (const auto& entry : request.models) {
            prepared.model_folders[entry.first] = with_setting_key(model_setting(entry.first), [&] {
                return fetch_pinned(entry.second, Fetch::Everything, on_progress).folder;
            });
        }
        return prepared;
    }

    void poll_preparation() {
        if (const std::lock_guard lock(mutex_); download_) send(*std::exchange(download_, std::nullopt));
        if (preparing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
        try {
            prepared_ = preparing_.get();
            send(prepared_.placement);
        } catch (const InputError& error) {
            send(failure_to_load(RankFailure::Kind::Refused, error));
        } catch (const std::exception& error) {
            send(failure_to_load(RankFailure::Kind::Own, error));
        }
    }

    void start(Launch launch, const std::string& hub) {
        // On rank 0's node, the route to the supervisor does not show which interface reaches the other
        // nodes.
        const std::string own = local_endpoint(supervisor_.socket()).address;
        const std::string interface =
            interface_of(own == peer_endpoint(supervisor_.socket()).address ? hub : own);
        launch.model_folders = prepared_.model_folders;
        for (const fs::path& folder : {run_.access_path(), run_.checkpoints()}) refresh_folder(folder);
        log_ = run_.rank_log(launch.rank);
        try {
            rank_.emplace(run_, launch.rank, interface).send_launch(launch);
            send(RankStarted{rank_->pid()});
        } catch (const std::system_error& error) {
            send(RankStarted{0});
            forward(failure_to_load(RankFailure::Kind::Own, error));
        }
    }

    void poll_rank() {
        // Beyond this, heartbeats are dropped: the supervisor is busy.
        constexpr size_t max_backlog = 1 << 20;
        // The exit status is read first and sent last, so that the rank's final messages precede it.
        const std::optional<int> exit_status = rank_->exit_status();
        for (const RankMessage& message : rank_->receive()) {
            if (std::holds_alternative<RankFailure>(message) ||
                std::holds_alternative<RankStalled>(message) || std::holds_alternative<Crash>(message))
                flush_log();
            if (!std::holds_alternative<Heartbeat>(message) || supervisor_.backlog() < max_backlog)
                forward(message);
        }
        if (!exit_status) return;
        flush_log();
        send(RankExited{*exit_status});
        rank_.reset();
    }

    // The supervisor quotes the log, and sees only what has reached the shared disk.
    void flush_log() const { ::fsync(Descriptor(::open(log_.c_str(), O_RDONLY | O_CLOEXEC)).get()); }

    int end_without_supervisor() {
        rank_.reset();
        if (!supervisor_.is_closed()) {
            return end(
                1, fmt::format("Rank 0's node has not answered {} for {} s. The node or the network is down.",
                               host_name(), kPeerTimeoutSeconds));
        }
        // The supervisor cannot record its own death, and its lock is released shortly after its connections
        // close.
        if (!log_.empty()) run_.record_lost_supervisor(std::chrono::seconds(1));
        return end(1, "The supervisor, rank 0's `reins`, is gone.");
    }

    int end(int status, const std::string& text) {
        rank_.reset();
        if (status != 0 && rank_info_.local_rank.value_or(0) == 0)
            std::cerr << fmt::format("error: Rank {} ends with the run. {}\n", rank_info_.rank, text);
        // A download or another process's lock could block the thread for long, and an interrupted download
        // can be resumed.
        if (preparing_.valid()) std::_Exit(status);
        return status;
    }

    RunFolder run_;
    RankInfo rank_info_;
    PlaceRank place_rank_;
    Channel supervisor_;
    // Declared after the channel: until there is a supervisor to notify, a signal ends the process.
    StopSignals signals_;
    std::mutex mutex_;
    std::optional<NodeDownload> download_;  // guarded by mutex_
    std::future<PreparedNode> preparing_;
    PreparedNode prepared_;
    fs::path log_;
    std::optional<RankProcess> rank_;
};

}  // namespace

int run_relay(const RunFolder& run, const RankInfo& rank_info, const PlaceRank& place) {
    return Relay(run, rank_info, place).run();
}

}  // namespace reins
