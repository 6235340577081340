// One run that `reins follow` tells of: records from its files, and the status from its socket while it has
// one.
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
    // It has ended, and all of it has been told.
    bool is_over() const { return caught_up_ && !has_backlog_ && status_ && has_ended(status_->state); }
    int socket() const { return socket_.descriptor(); }
    Clock::time_point next_work(bool may_send_records) const;

    // Does what is due, and gives the bytes of records that it sent.
    int64_t work(bool may_send_records);
    void look_now() { next_look_ = {}; }
    void command(const std::string& name);
    void follow_log(std::optional<int> rank);

private:
    void say(const char* type, const Json& fields = Json::object());
    Json place() const;
    void look();
    void hear_socket();
    void take_status(const Status& status);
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
    std::optional<double> started_;  // of the start that the records were read under
    std::optional<Status> status_;
    RunSocket socket_;
    bool speaks_protocol_ = true;
    bool heard_ = false;          // on the socket, since the last look
    bool heard_the_end_ = false;  // of status_
    bool status_is_new_ = false;
    bool has_backlog_ = false;
    bool caught_up_ = false;
    std::optional<int> log_rank_;
    std::string told_status_;
    std::string told_config_;
    std::optional<std::string> told_log_;
    Clock::time_point next_look_;
    Clock::time_point next_read_;
};

}  // namespace reins
