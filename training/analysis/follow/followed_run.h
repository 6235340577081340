// One run that `reins follow` reports on: records from its files, and status from its socket while it is
// live.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "analysis/follow/record_cursor.h"
#include "analysis/follow/run_socket.h"
#include "schema/run/run_folder.h"

namespace reins {

class FollowedRun {
public:
    using Clock = std::chrono::steady_clock;

    // From a "follow" request. Throws Json::exception or InputError.
    FollowedRun(const Json& request, std::ostream& out);

    bool is_light() const { return light_; }
    // The run has ended, and all its records have been sent.
    bool is_finished() const { return caught_up_ && !has_backlog_ && status_ && has_ended(status_->state); }
    int socket() const { return socket_.descriptor(); }
    Clock::time_point next_work(bool may_send_records) const;

    // Does the work that is due, and returns the bytes of records sent.
    int64_t work(bool may_send_records);
    void poll_now() { next_poll_ = {}; }
    void command(const std::string& name);
    void follow_log(std::optional<int> rank);

private:
    void send_message(const char* type, const Json& fields = Json::object());
    Json position() const;
    void poll_run();
    void read_socket();
    void update_status(const Status& status);
    void rewind();
    int64_t send_records();
    void send_status();
    void send_log();

    std::ostream& out_;
    Json id_;
    std::string name_;
    bool light_;
    std::optional<RunFolder> run_;
    std::map<Stream, RecordCursor> cursors_;
    std::optional<double> started_;  // the run's start time when the records were read
    std::optional<Status> status_;
    RunSocket socket_;
    bool is_compatible_ = true;
    bool received_message_ = false;  // a socket message arrived since the last poll
    bool received_end_ = false;      // the socket reported that status_ is final
    bool status_is_new_ = false;
    bool has_backlog_ = false;
    bool caught_up_ = false;
    std::optional<int> log_rank_;
    std::string sent_status_;
    std::string sent_config_;
    std::optional<std::string> sent_log_;
    Clock::time_point next_poll_;
    Clock::time_point next_read_;
};

}  // namespace reins
