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

struct Provisions {
    Placement placement;
    std::map<std::string, std::string> model_folders;
};

void check_same_setup(const RunFolder& run, const Json& request) {
    if (request.at("version") != REINS_VERSION) {
        throw InputError("",
                         fmt::format("It has Reins {}, and rank 0 has {}.", REINS_VERSION,
                                     request.at("version").get<std::string>()),
                         "Use one build on all machines.");
    }
    refresh_folder(run.access_path());
    if (const std::optional<std::string> file = changed_input(run)) {
        throw InputError("", *file + " is missing there, or differs from rank 0's.",
                         "Put it on the shared disk, or the same file at that path on all machines.");
    }
}

class Relay {
public:
    Relay(RunFolder run, Seat seat, PlaceRank place)
        : run_(std::move(run)),
          seat_(std::move(seat)),
          place_(std::move(place)),
          supervisor_(pass_gate(run_, seat_)) {
        run_ = run_.anchored();
    }

    int run() {
        while (true) {
            std::vector<pollfd> descriptors = {{StopSignals::descriptor(), POLLIN, 0}, supervisor_.watch()};
            if (rank_) descriptors.push_back(rank_->watch());
            ::poll(descriptors.data(), descriptors.size(), 50);

            while (const int signal = StopSignals::take()) tell("signal", signal);
            while (const std::optional<Json> message = supervisor_.receive()) {
                const Json& body = message->at("body");
                if (message->at("type") == "end") return end(body.at("status"), body.at("text"));
                obey(message->at("type"), body);
            }
            if (supervisor_.is_closed() || is_cut(supervisor_.socket())) return end_without_supervisor();
            if (preparing_.valid()) attend_preparation();
            if (rank_) attend_rank();
        }
    }

private:
    void tell(const char* type, Json body) { supervisor_.send(rank_message(type, std::move(body))); }

    static RankFailure failure_to_load(RankFailure::Kind kind, const std::exception& error) {
        return {kind, "load", with_real_paths(error.what())};
    }

    void obey(const std::string& type, const Json& body) {
        if (type == "prepare") {
            // In the background, since signals and the supervisor's end must be heard during a download.
            if (!preparing_.valid())
                preparing_ = std::async(std::launch::async, [this, body] { return prepare(body); });
        } else if (type == "start") {
            start(body.at("launch").get<Launch>(), body.at("hub"));
        } else if (type == "order" && rank_) {
            if (body.get<Order>().action == Order::Action::Save) refresh_folder(run_.checkpoints());
            rank_->send(body);
        } else if (type == "kill" && rank_) {
            rank_->kill();
        }
    }

    Provisions prepare(const Json& request) {
        check_same_setup(run_, request);
        Provisions provisions{place_(request.at("config"))};
        const auto on_progress = [&](const std::string& file, int64_t done, int64_t total) {
            const std::lock_guard lock(mutex_);
            download_ = {{"file", file}, {"done", done}, {"total", total}};
            return true;
        };
        for (const auto& entry : request.at("models").get<PlannedModels>()) {
            provisions.model_folders[entry.first] = blaming(model_setting(entry.first), [&] {
                return fetch_pinned(entry.second, Fetch::Everything, on_progress).folder;
            });
        }
        return provisions;
    }

    void attend_preparation() {
        if (const std::lock_guard lock(mutex_); !download_.is_null())
            tell("download", std::exchange(download_, {}));
        if (preparing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
        try {
            provisions_ = preparing_.get();
            const Placement& place = provisions_.placement;
            tell("ready",
                 {{"device", place.device}, {"threads", place.threads}, {"gpu_uuid", place.gpu_uuid}});
        } catch (const InputError& error) {
            tell("unready", failure_to_load(RankFailure::Kind::Refused, error));
        } catch (const std::exception& error) {
            tell("unready", failure_to_load(RankFailure::Kind::Own, error));
        }
    }

    void start(Launch launch, const std::string& hub) {
        // On rank 0's machine, the way to the supervisor says nothing of the way to the others.
        const std::string own = own_end(supervisor_.socket()).address;
        const std::string interface = interface_of(own == far_end(supervisor_.socket()).address ? hub : own);
        launch.model_folders = provisions_.model_folders;
        for (const fs::path& folder : {run_.access_path(), run_.checkpoints()}) refresh_folder(folder);
        log_ = run_.rank_log(launch.rank);
        try {
            rank_.emplace(run_, launch.rank, interface).send(launch);
            tell("started", rank_->pid());
        } catch (const std::system_error& error) {
            tell("started", 0);
            tell("rank", rank_message("failure", failure_to_load(RankFailure::Kind::Own, error)));
        }
    }

    void attend_rank() {
        constexpr size_t most_backlog = 1 << 20;  // heartbeats that a busy supervisor has no use for
        // The exit is looked at first, and told last, so that the rank's last words come before it.
        const std::optional<int> exit_status = rank_->exit_status();
        for (Json& message : rank_->receive()) {
            const Json& type = message.at("type");
            if (type == "failure" || type == "stack" || type == "crashed") flush_log();
            if (type != "heartbeat" || supervisor_.backlog() < most_backlog) tell("rank", std::move(message));
        }
        if (!exit_status) return;
        flush_log();
        tell("exited", *exit_status);
        rank_.reset();
    }

    // The supervisor quotes the log, and sees only what has reached the shared disk.
    void flush_log() const { ::fsync(Descriptor(::open(log_.c_str(), O_RDONLY | O_CLOEXEC)).get()); }

    int end_without_supervisor() {
        rank_.reset();
        if (!supervisor_.is_closed()) {
            return end(
                1,
                fmt::format("Rank 0's machine has not answered {} for {} s. It is down, or the link is cut.",
                            host_name(), kCutAfterSeconds));
        }
        // It cannot record its own death, and its lock goes a moment after its connections.
        if (!log_.empty()) run_.record_lost_supervisor(std::chrono::seconds(1));
        return end(1, "The supervisor, rank 0's `reins`, is gone.");
    }

    int end(int status, const std::string& text) {
        rank_.reset();
        if (status != 0 && seat_.local_rank.value_or(0) == 0)
            std::cerr << fmt::format("error: Rank {} ends with the run. {}\n", seat_.rank, text);
        // A download or another's lock could hold the thread for long, and what is cut short can be taken up.
        if (preparing_.valid()) std::_Exit(status);
        return status;
    }

    RunFolder run_;
    Seat seat_;
    PlaceRank place_;
    Channel supervisor_;
    StopSignals
        signals_;  // after the channel: until there is a supervisor to tell, a signal ends the process
    std::mutex mutex_;
    Json download_;  // under mutex_
    std::future<Provisions> preparing_;
    Provisions provisions_;
    fs::path log_;
    std::optional<RankProcess> rank_;
};

}  // namespace

int work_as_relay(const RunFolder& run, const Seat& seat, const PlaceRank& place) {
    return Relay(run, seat, place).run();
}

}  // namespace reins
