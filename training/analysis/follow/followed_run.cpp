#include "analysis/follow/followed_run.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "base/problem.h"
#include "schema/messages/socket_messages.h"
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

Stream stream_named(const Json& name) {
    for (const Stream stream : kStreams) {
        if (name == Json(to_string(stream))) return stream;
    }
    throw InputError("", "Unknown stream " + name.dump() + ".", "Use metrics, samples or events.");
}

}  // namespace

FollowedRun::FollowedRun(const Json& request, std::ostream& out)
    : out_(out), id_(request.at("id")), name_(request.at("run")), light_(request.value("light", false)) {
    const Json from = request.value("from", Json());
    if (from.is_object()) started_ = from.at("started").get<double>();
    for (const Json& name : request.at("streams")) {
        const Stream stream = stream_named(name);
        cursors_[stream] = from.is_object() ? RecordCursor(from.at(to_string(stream))) : RecordCursor();
    }
}

FollowedRun::Clock::time_point FollowedRun::next_work(bool may_send_records) const {
    return may_send_records && status_ ? std::min(next_poll_, next_read_) : next_poll_;
}

int64_t FollowedRun::work(bool may_send_records) {
    int64_t sent = 0;
    try {
        read_socket();
        if (Clock::now() >= next_poll_) poll_run();
        if (!status_) return 0;
        // The first status is sent at once. Later ones follow the records of the step that they report.
        if (sent_status_.empty()) send_status();
        if (may_send_records && Clock::now() >= next_read_) sent = send_records();
        send_status();
    } catch (const std::exception& error) {
        status_.reset();
        sent_status_.clear();
        socket_.close();
        send_message("unreadable", {{"text", error.what()}});
    }
    return sent;
}

void FollowedRun::send_message(const char* type, const Json& fields) {
    Json message = {{"type", type}, {"id", id_}};
    message.update(fields);
    out_ << to_line(message);
}

Json FollowedRun::position() const {
    Json position = {{"started", started_.value_or(0)}};
    for (const auto& [stream, cursor] : cursors_) position[to_string(stream)] = cursor.saved();
    return position;
}

void FollowedRun::poll_run() {
    const bool is_idle = light_ && status_ && has_ended(status_->state);
    next_poll_ = Clock::now() + milliseconds(is_idle ? 3000 : 1000);
    if (!run_) run_ = RunFolder::open(name_);
    if (!run_->holds_run()) throw std::runtime_error("Its folder was moved or deleted.");
    // A suspended supervisor keeps its socket open but sends nothing.
    if (!std::exchange(received_message_, false) || !socket_.is_open()) update_status(run_->read_status());
    if (std::string config = read_file(run_->config()); config != sent_config_) {
        sent_config_ = std::move(config);
        send_message("config", {{"config", sent_config_}});
    }
    send_log();
    if (!light_ && is_compatible_ && !socket_.is_open() && !has_ended(status_->state) &&
        !status_->socket.empty() && is_supervised_here(*run_))
        socket_.open(status_->socket);
}

void FollowedRun::read_socket() {
    if (!socket_.is_open()) return;
    for (const Json& message : socket_.receive()) {
        received_message_ = true;
        const Json type = message.value("type", Json());
        if (type == Json("hello") && message.value("protocol", Json()) != protocol::kVersion) {
            is_compatible_ = false;
            socket_.close();
            send_message("refused",
                         {{"text",
                           "This run can be watched, but not controlled from here. Another version of "
                           "Reins started it."}});
            break;
        }
        if (type == Json("status")) {
            update_status(status_from_json(message.at("status")));
            received_end_ = has_ended(status_->state);
        } else if (type == Json("reply") && !message.value("ok", true)) {
            send_message("refused", {{"text", message.at("error")}});
        }
    }
    if (!socket_.is_open()) next_poll_ = Clock::now() + milliseconds(40);
}

void FollowedRun::update_status(const Status& status) {
    // status.json may lag behind the socket's last message.
    if (received_end_ && status_ && status.pid == status_->pid && !has_ended(status.state)) return;
    received_end_ = false;
    if (!status_ || status.step != status_->step || status.state != status_->state) next_read_ = {};
    status_ = status;
    status_is_new_ = true;
    if (std::exchange(started_, status.started) != status.started) rewind();
}

void FollowedRun::rewind() {
    sent_config_ = read_file(run_->config());
    for (auto& [stream, cursor] : cursors_) cursor = {};
    caught_up_ = false;
    next_read_ = {};
    send_message("rewound", {{"config", sent_config_}, {"place", position()}});
}

int64_t FollowedRun::send_records() {
    const bool ended = has_ended(status_->state);
    next_read_ = ended || light_ ? next_poll_ : Clock::now() + milliseconds(50);
    has_backlog_ = false;
    int64_t sent = 0;
    for (auto& [stream, cursor] : cursors_) {
        const std::optional<std::vector<FileLine>> lines = cursor.advance(run_->stream(stream), kBatchBytes);
        if (!lines) {
            rewind();
            return sent;
        }
        if (lines->empty()) continue;
        const int64_t bytes = lines->back().next - lines->front().offset;
        send_message("records", {{"stream", to_string(stream)},
                                 {"offset", lines->front().offset},
                                 {"bytes", bytes},
                                 {"place", position()}});
        for (const FileLine& line : *lines) out_ << line.text << '\n';
        sent += bytes;
        has_backlog_ = has_backlog_ || bytes >= kBatchBytes;
    }
    if (has_backlog_) {
        next_read_ = {};
    } else if (!std::exchange(caught_up_, true)) {
        send_message("caught_up");
    }
    return sent;
}

void FollowedRun::send_status() {
    if (!std::exchange(status_is_new_, false) && !sent_status_.empty()) return;
    const Json status = to_json(*status_);
    if (std::string text = to_line(status); text != sent_status_) {
        sent_status_ = std::move(text);
        send_message("status", {{"status", status}});
    }
}

void FollowedRun::send_log() {
    if (!log_rank_) return;
    if (std::string text = log_tail(run_->rank_log(*log_rank_)); text != sent_log_) {
        send_message("log", {{"rank", *log_rank_}, {"text", text}});
        sent_log_ = std::move(text);
    }
}

void FollowedRun::follow_log(std::optional<int> rank) {
    log_rank_ = rank;
    sent_log_.reset();
    poll_now();
}

void FollowedRun::command(const std::string& name) {
    if (!socket_.is_open()) poll_now();
    work(false);
    if (socket_.is_open() && socket_.send(protocol::command(name))) return;
    if (status_ && has_ended(status_->state)) return;
    // Fall back to a command file, as on a cluster's login node, which shares only the folder with the job.
    if (status_ && !status_->socket.empty() && !is_supervised_here(*run_) &&
        name.find('/') == std::string::npos) {
        open_file(command_file(*run_, name), O_WRONLY | O_CREAT);
        return;
    }
    send_message("refused",
                 {{"text", fmt::format("The run cannot be reached from here. Use `reins {}` on the machine "
                                       "that it runs on.",
                                       name)}});
}

}  // namespace reins
