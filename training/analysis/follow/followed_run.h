// One run that `reins follow` reports on. Its history comes from the files, and while it is live on this
// node, its new records and its status come from its socket.
#pragma once

#include <chrono>
#include <optional>
#include <ostream>
#include <string>

#include "analysis/follow/run_subscription.h"
#include "schema/messages/follow_messages.h"
#include "schema/run/run_folder.h"

namespace reins {

class FollowedRun {
public:
    using Clock = std::chrono::steady_clock;

    FollowedRun(int id, const follow::Follow& request, std::ostream& out);

    bool is_light() const { return light_; }
    // The run has ended, and all its records have been sent.
    bool is_finished() const { return caught_up_ && !has_backlog_ && status_ && has_ended(status_->state); }
    // New records are being pushed over the socket, and the record files are not read.
    bool is_subscribed() const { return subscription_.is_live(); }
    int socket() const { return subscription_.descriptor(); }
    Clock::time_point next_work(bool may_send_records) const;

    // Does the work that is due, and returns the bytes of records sent.
    int64_t work(bool may_send_records);
    void poll_now() { next_poll_ = {}; }
    void command(const std::string& name);
    void follow_log(std::optional<int> rank);

private:
    void send(follow::Message::Body body);
    void poll_run();
    void read_socket();
    void update_status(const Status& status);
    void rewind();
    int64_t send_pushed_records();
    int64_t send_records_from_files();
    int64_t send_records(Stream stream, const std::vector<FileLine>& lines);
    void send_status();
    void send_log();

    std::ostream& out_;
    int id_;
    std::string name_;
    bool light_;
    std::optional<RunFolder> run_;
    follow::Position position_;  // of the records sent so far
    bool has_position_;          // the client sent one, or has been sent Rewound
    std::optional<Status> status_;
    RunSubscription subscription_;
    bool received_status_ = false;  // from the socket, since the last poll
    bool received_end_ = false;     // the socket reported that status_ is final
    bool status_is_new_ = false;
    bool has_backlog_ = false;
    bool caught_up_ = false;
    std::optional<int> log_rank_;
    std::string sent_status_;
    std::string sent_config_;
    std::optional<std::string> sent_log_;
    Clock::time_point next_poll_;
    Clock::time_point next_read_;  // of the record files
};

}  // namespace reins
