#include "analysis/follow/run_subscription.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/process/process.h"
#include "base/sockets/unix_socket.h"
#include "schema/run/lock_holder.h"

namespace reins {
namespace {

// An owner that is this far behind catches up from the files.
constexpr int64_t kMaxQueuedBytes = 8 << 20;

}  // namespace

void RunSubscription::update(const RunFolder& run, const Status& status) {
    if (has_ended(status.state)) {
        is_compatible_ = true;  // another version may resume the run
        return disconnect();
    }
    // A suspended supervisor may have written records that it has not pushed.
    if (state_ >= State::Requested && process_state(status.pid) == ProcessState::Suspended) disconnect();
    if (is_connected() || !is_compatible_ || status.socket.empty() || !is_supervised_here(run)) return;
    socket_ = connect_unix(status.socket, false);
    if (socket_) state_ = State::Connected;
}

void RunSubscription::disconnect() {
    state_ = State::Disconnected;
    socket_ = {};
    incoming_ = {};
    unanswered_.clear();
    queues_.clear();
    queued_bytes_ = 0;
}

void RunSubscription::unsubscribe() {
    if (state_ >= State::Requested) disconnect();
}

RunSubscription::Received RunSubscription::receive() {
    Received received;
    if (queued_bytes_ > kMaxQueuedBytes) disconnect();
    if (!is_connected()) return received;
    std::array<char, 1 << 17> block;
    const ssize_t bytes = ::recv(socket_.get(), block.data(), block.size(), 0);
    if (bytes > 0) {
        incoming_.append({block.data(), static_cast<size_t>(bytes)});
    } else if (bytes == 0 || (errno != EAGAIN && errno != EINTR)) {
        for (const protocol::Request& request : unanswered_) {
            if (const auto* command = std::get_if<protocol::Command>(&request))
                received.errors.push_back("The run disconnected before it confirmed \"" + command->name +
                                          "\". Try again.");
        }
        disconnect();
    }
    while (const std::optional<std::string> line = incoming_.next()) {
        if (const std::optional<protocol::Message> message = protocol::parse_message(*line))
            std::visit([&](const auto& each) { this->handle(each, received); }, *message);
    }
    return received;
}

void RunSubscription::handle(const protocol::Hello& hello, Received& received) {
    is_compatible_ = hello.protocol == protocol::kVersion;
    if (is_compatible_) {
        state_ = std::max(state_, State::Greeted);
        return;
    }
    disconnect();
    received.errors.emplace_back(
        "This run can be watched, but not controlled from here. Another version of Reins started it.");
}

void RunSubscription::handle(const Status& status, Received& received) {
    received.status = status;
    // The supervisor is about to exit. The files have whatever it has not sent.
    if (has_ended(status.state)) disconnect();
}

void RunSubscription::handle(const protocol::Record& record, Received& /*received*/) {
    const auto queue = queues_.find(record.stream);
    if (queue == queues_.end()) return;
    std::deque<FileLine>& lines = queue->second.lines;
    if (record.offset != (lines.empty() ? queue->second.offset : lines.back().next)) return disconnect();
    lines.push_back({std::string(record.text), record.offset, record.next()});
    queued_bytes_ += record.next() - record.offset;
}

void RunSubscription::handle(const protocol::Reply& reply, Received& received) {
    if (unanswered_.empty()) return;
    const protocol::Request request = std::move(unanswered_.front());
    unanswered_.pop_front();
    const auto* subscribe = std::get_if<protocol::Subscribe>(&request);
    if (subscribe == nullptr) {
        if (!reply.error.empty()) received.errors.push_back(reply.error);
    } else if (reply.error.empty()) {
        state_ = State::Accepted;
        for (const Stream stream : streams_)
            queues_[stream] = {subscribe->from.at(static_cast<size_t>(stream)), {}};
    } else {
        state_ = State::Greeted;
        next_request_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    }
}

bool RunSubscription::send(const protocol::Request& request) {
    const std::string line = to_line(protocol::to_json(request));
    if (::send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL) != std::ssize(line)) return false;
    unanswered_.push_back(request);
    return true;
}

bool RunSubscription::send_command(const std::string& name) {
    return is_connected() && send(protocol::Command{.name = name});
}

bool RunSubscription::awaits_end_of_files() const {
    return state_ == State::Accepted ||
           (state_ == State::Greeted && std::chrono::steady_clock::now() >= next_request_);
}

void RunSubscription::reached_end_of_files(const RunFolder& run, const protocol::Offsets& offsets) {
    if (!awaits_end_of_files()) return;
    if (state_ == State::Accepted) {
        state_ = State::Live;
        return;
    }
    protocol::Subscribe request{offsets, streams_};
    // An older supervisor sends every stream, so skip the history of the others.
    for (const Stream stream : kStreams) {
        if (std::ranges::count(streams_, stream) > 0) continue;
        std::error_code missing;
        const uintmax_t bytes = fs::file_size(run.stream(stream), missing);
        request.from.at(static_cast<size_t>(stream)) = missing ? 0 : static_cast<int64_t>(bytes);
    }
    state_ = State::Requested;
    if (!send(request)) disconnect();
}

std::vector<FileLine> RunSubscription::take(Stream stream, int64_t offset, int64_t budget) {
    std::vector<FileLine> taken;
    if (!is_live()) return taken;
    Queue& queue = queues_.at(stream);
    // The owner has read the lines before `offset` from the file.
    while (!queue.lines.empty() && queue.offset < offset + budget) {
        FileLine& line = queue.lines.front();
        queue.offset = line.next;
        queued_bytes_ -= line.next - line.offset;
        if (line.next > offset) taken.push_back(std::move(line));
        queue.lines.pop_front();
    }
    if (taken.empty() ? queue.offset <= offset : taken.front().offset == offset) return taken;
    disconnect();
    return {};
}

}  // namespace reins
