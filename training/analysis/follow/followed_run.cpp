#include "analysis/follow/followed_run.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "analysis/follow/record_cursor.h"
#include "schema/run/lock_holder.h"

namespace reins {
namespace {

using std::chrono::milliseconds;

constexpr int64_t kBatchBytes = int64_t{1} << 17;

std::string log_tail(const fs::path& file) {
    constexpr std::streamoff window = 65536;
    std::ifstream in(file, std::ios::binary | std::ios::ate);
    if (!in) return {};
    const std::streamoff start = std::max<std::streamoff>(0, std::streamoff(in.tellg()) - window);
    std::string end(window, '\0');
    end.resize(in.seekg(start).read(end.data(), window).gcount());
    return start == 0
               ? end
               : fmt::format("… the start is in {}\n{}", file.string(), end.substr(end.find('\n') + 1));
}

}  // namespace

FollowedRun::FollowedRun(int id, const follow::Follow& request, std::ostream& out)
    : out_(out),
      id_(id),
      name_(request.run),
      light_(request.light),
      has_position_(request.from.has_value()),
      subscription_(request.streams) {
    if (request.from) position_.started = request.from->started;
    for (const Stream stream : request.streams)
        position_.cursors[stream] = request.from ? request.from->cursors.at(stream) : follow::Cursor();
}

FollowedRun::Clock::time_point FollowedRun::next_work(bool may_send_records) const {
    if (!may_send_records || !status_) return next_poll_;
    if (!is_subscribed()) return std::min(next_poll_, next_read_);
    return subscription_.queued_bytes() > 0 ? Clock::time_point() : next_poll_;
}

int64_t FollowedRun::work(bool may_send_records) {
    int64_t sent = 0;
    try {
        read_socket();
        if (Clock::now() >= next_poll_) poll_run();
        if (!status_) return 0;
        // The first status is sent at once. Later ones follow the records of the step that they report.
        if (sent_status_.empty()) send_status();
        if (may_send_records && is_subscribed()) sent += send_pushed_records();
        if (may_send_records && !is_subscribed() && Clock::now() >= next_read_)
            sent += send_records_from_files();
        send_status();
    } catch (const std::exception& error) {
        status_.reset();
        sent_status_.clear();
        subscription_.disconnect();
        send(follow::Unreadable{error.what()});
    }
    return sent;
}

void FollowedRun::send(follow::Message::Body body) {
    out_ << follow::encode(follow::Message{id_, std::move(body)});
}

void FollowedRun::poll_run() {
    const bool is_idle = light_ && status_ && has_ended(status_->state);
    next_poll_ = Clock::now() + milliseconds(is_idle ? 3000 : 1000);
    if (!run_) run_ = RunFolder::open(name_);
    if (!run_->holds_run()) throw std::runtime_error("Its folder was moved or deleted.");
    // A suspended supervisor keeps its socket open but sends nothing.
    if (!std::exchange(received_status_, false) || !subscription_.is_connected())
        update_status(run_->read_status());
    if (std::string config = read_file(run_->config()); config != sent_config_) {
        sent_config_ = std::move(config);
        send(follow::ConfigText{sent_config_});
    }
    send_log();
    if (!light_) subscription_.update(*run_, *status_);
}

void FollowedRun::read_socket() {
    if (!subscription_.is_connected()) return;
    const RunSubscription::Received received = subscription_.receive();
    for (const std::string& error : received.errors) send(follow::Refused{error});
    if (received.status) {
        update_status(*received.status);
        received_status_ = true;
        received_end_ = has_ended(status_->state);
    }
    if (subscription_.awaits_end_of_files()) next_read_ = {};
    if (!subscription_.is_connected()) next_poll_ = Clock::now() + milliseconds(40);
}

void FollowedRun::update_status(const Status& status) {
    // status.json may lag behind the socket's last message.
    if (received_end_ && status_ && status.pid == status_->pid && !has_ended(status.state)) return;
    received_end_ = false;
    if (!status_ || status.step != status_->step || status.state != status_->state) next_read_ = {};
    status_ = status;
    status_is_new_ = true;
    const bool was_resumed = std::exchange(position_.started, status.started) != status.started;
    if (was_resumed || !has_position_) rewind();
}

void FollowedRun::rewind() {
    subscription_.unsubscribe();
    has_position_ = false;  // in case the configuration cannot be read
    sent_config_ = read_file(run_->config());
    for (auto& [stream, cursor] : position_.cursors) cursor = {};
    has_position_ = true;
    caught_up_ = false;
    next_read_ = {};
    send(follow::Rewound{sent_config_, position_});
}

int64_t FollowedRun::send_pushed_records() {
    int64_t sent = 0;
    for (const auto& [stream, cursor] : position_.cursors)
        sent += send_records(stream, subscription_.take(stream, cursor.next, kBatchBytes));
    return sent;
}

int64_t FollowedRun::send_records_from_files() {
    const bool ended = has_ended(status_->state);
    next_read_ = ended || light_ ? next_poll_ : Clock::now() + milliseconds(50);
    has_backlog_ = false;
    int64_t sent = 0;
    protocol::Offsets ends{};
    for (const auto& [stream, cursor] : position_.cursors) {
        const auto lines = read_lines_after(cursor, run_->stream(stream), kBatchBytes);
        if (!lines) {
            rewind();
            return sent;
        }
        const int64_t bytes = send_records(stream, *lines);
        sent += bytes;
        has_backlog_ = has_backlog_ || bytes >= kBatchBytes;
        ends.at(static_cast<size_t>(stream)) = cursor.next;
    }
    if (has_backlog_) {
        next_read_ = {};
        return sent;
    }
    if (!std::exchange(caught_up_, true)) send(follow::CaughtUp());
    subscription_.reached_end_of_files(*run_, ends);
    return sent;
}

int64_t FollowedRun::send_records(Stream stream, const std::vector<FileLine>& lines) {
    if (lines.empty()) return 0;
    position_.cursors.at(stream) = cursor_after(lines.back());
    const int64_t bytes = lines.back().next - lines.front().offset;
    send(follow::Records{stream, lines.front().offset, bytes, position_});
    for (const FileLine& line : lines) out_ << line.text << '\n';
    return bytes;
}

void FollowedRun::send_status() {
    if (!std::exchange(status_is_new_, false) && !sent_status_.empty()) return;
    if (std::string line = follow::encode(follow::Message{id_, *status_}); line != sent_status_) {
        sent_status_ = std::move(line);
        out_ << sent_status_;
    }
}

void FollowedRun::send_log() {
    if (!log_rank_) return;
    if (std::string text = log_tail(run_->rank_log(*log_rank_)); text != sent_log_) {
        send(follow::LogTail{*log_rank_, text});
        sent_log_ = std::move(text);
    }
}

void FollowedRun::follow_log(std::optional<int> rank) {
    log_rank_ = rank;
    sent_log_.reset();
    poll_now();
}

void FollowedRun::command(const std::string& name) {
    work(false);  // notices a lost connection
    if (!subscription_.is_connected()) {
        poll_now();
        work(false);
    }
    if (subscription_.send_command(name)) return;
    if (status_ && has_ended(status_->state)) return;
    // Fall back to a command file, as on a cluster's login node, which shares only the folder with the job.
    if (status_ && !status_->socket.empty() && !is_supervised_here(*run_) &&
        name.find('/') == std::string::npos) {
        open_file(command_file(*run_, name), O_WRONLY | O_CREAT);
        return;
    }
    send(follow::Refused{fmt::format(
        "The run cannot be reached from here. Use `reins {}` on the machine that it runs on.", name)});
}

}  // namespace reins
