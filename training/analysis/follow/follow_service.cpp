#include "analysis/follow/follow_service.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <iostream>

#include "analysis/follow/followed_run.h"
#include "base/json/json_limits.h"
#include "base/problem.h"

namespace reins {
namespace {

class FollowService {
public:
    void handle(const Json& request) {
        const std::string type = request.at("type");
        if (type == "more") {
            credit_ = credit_.value_or(0) + request.at("bytes").get<int64_t>();
            return;
        }
        const int id = request.at("id");
        if (type == "follow" || type == "leave") runs_.erase(id);
        if (type == "follow") {
            runs_.try_emplace(id, request, std::cout);
        } else if (type == "look") {
            runs_.at(id).poll_now();
        } else if (type == "command") {
            runs_.at(id).command(request.at("command"));
        } else if (type == "log") {
            const Json& rank = request.at("rank");
            runs_.at(id).follow_log(rank.is_null() ? std::nullopt : std::optional(rank.get<int>()));
        } else if (type != "leave") {
            throw InputError("", "Unknown request type " + type + ".", "");
        }
    }

    // Returns false at the end of the input.
    bool read_requests() {
        std::array<char, 1 << 16> block;
        const ssize_t bytes_read = ::read(STDIN_FILENO, block.data(), block.size());
        if (bytes_read <= 0) return bytes_read < 0 && errno == EINTR;
        requests_.append({block.data(), static_cast<size_t>(bytes_read)});
        while (const std::optional<std::string> line = requests_.next()) {
            const Json request = json_or_discarded(*line);
            try {
                handle(request);
            } catch (const std::exception& error) {
                std::cout << to_line({{"type", "refused"},
                                      {"id", request.is_object() ? request.value("id", Json()) : Json()},
                                      {"text", error.what()}});
            }
        }
        return true;
    }

    void work() {
        // Light runs go last, so that the run on screen never waits for the history of the runs overlaid on
        // it.
        for (const bool light : {false, true}) {
            for (auto& [id, run] : runs_) {
                if (run.is_light() != light) continue;
                const int64_t sent = run.work(has_credit());
                if (credit_) *credit_ -= sent;
            }
        }
        if (Clock::now() >= next_heartbeat_) {
            next_heartbeat_ = Clock::now() + std::chrono::seconds(2);
            std::cout << to_line({{"type", "beat"}});
        }
        std::cout.flush();
    }

    // Blocks until there is work. Returns true if `input` is readable.
    bool wait(int input) const {
        std::vector<pollfd> watched{{input, POLLIN, 0}};
        Clock::time_point until = next_heartbeat_;
        for (const auto& [id, run] : runs_) {
            watched.push_back({run.socket(), POLLIN, 0});
            until = std::min(until, run.next_work(has_credit()));
        }
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(until - Clock::now()).count();
        ::poll(watched.data(), watched.size(), static_cast<int>(std::max<int64_t>(left, 0)));
        return watched.front().revents != 0;
    }

    bool is_finished() const {
        return std::ranges::all_of(runs_, [](const auto& entry) { return entry.second.is_finished(); });
    }

private:
    using Clock = FollowedRun::Clock;

    bool has_credit() const { return !credit_ || *credit_ > 0; }

    std::map<int, FollowedRun> runs_;
    LineSplitter requests_;
    std::optional<int64_t>
        credit_;  // bytes of records that the client can accept; unlimited until it reports
    Clock::time_point next_heartbeat_;
};

}  // namespace

int follow_runs(const std::string& run) {
    std::ios::sync_with_stdio(false);
    FollowService service;
    if (run.empty()) {
        do {
            service.work();
        } while (std::cout && (!service.wait(STDIN_FILENO) || service.read_requests()));
        return 0;
    }
    const RunFolder folder = RunFolder::open(run);
    service.handle({{"type", "follow"},
                    {"id", 0},
                    {"run", folder.root().string()},
                    {"streams", Json::array({"metrics", "samples", "events"})}});
    for (service.work(); std::cout && !service.is_finished(); service.work()) {
        if (!folder.holds_run()) throw std::runtime_error("The run's folder was moved or deleted.");
        service.wait(-1);
    }
    return 0;
}

}  // namespace reins
