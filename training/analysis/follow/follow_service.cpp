#include "analysis/follow/follow_service.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <map>

#include "analysis/follow/followed_run.h"

namespace reins {
namespace {

class FollowService {
public:
    void handle(int id, const follow::Follow& request) {
        runs_.erase(id);
        runs_.try_emplace(id, id, request, std::cout);
    }
    void handle(int id, const follow::Leave& /*request*/) { runs_.erase(id); }
    void handle(int id, const follow::Look& /*request*/) { runs_.at(id).poll_now(); }
    void handle(int id, const follow::Command& request) { runs_.at(id).command(request.name); }
    void handle(int id, const follow::FollowLog& request) { runs_.at(id).follow_log(request.rank); }
    void handle(int /*id*/, const follow::More& request) { credit_ = credit_.value_or(0) + request.bytes; }

    void handle_line(std::string_view line) {
        const std::variant<follow::Request, follow::Message> parsed = follow::parse_request(line);
        const auto* request = std::get_if<follow::Request>(&parsed);
        if (request == nullptr) {
            std::cout << follow::encode(std::get<follow::Message>(parsed));
            return;
        }
        try {
            std::visit([&](const auto& body) { this->handle(request->id, body); }, request->body);
        } catch (const std::exception& error) {
            std::cout << follow::encode(follow::Message{request->id, follow::Refused{error.what()}});
        }
    }

    // Returns false at the end of the input.
    bool read_requests() {
        std::array<char, 1 << 16> block;
        const ssize_t bytes_read = ::read(STDIN_FILENO, block.data(), block.size());
        if (bytes_read <= 0) return bytes_read < 0 && errno == EINTR;
        requests_.append({block.data(), static_cast<size_t>(bytes_read)});
        while (const std::optional<std::string> line = requests_.next()) handle_line(*line);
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
            std::cout << follow::encode(follow::Message{std::nullopt, follow::KeepAlive()});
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
    service.handle(0, follow::Follow{.run = folder.root(), .streams = {kStreams.begin(), kStreams.end()}});
    for (service.work(); std::cout && !service.is_finished(); service.work()) {
        if (!folder.holds_run()) throw std::runtime_error("The run's folder was moved or deleted.");
        service.wait(-1);
    }
    return 0;
}

}  // namespace reins
