// Follows one run from the reader thread, through `reins follow` on the run's host.
#pragma once

#include <QObject>
#include <memory>
#include <string_view>

#include "app/backend/host.h"
#include "app/backend/link_state.h"
#include "app/run/run_records.h"
#include "schema/messages/follow_messages.h"

namespace reins::app {

class FollowLink;

class RunReader : public QObject {
    Q_OBJECT

public:
    // A reader of metrics only is "light": it accepts no commands, and its status has no timelines.
    RunReader(Host host, QString folder, std::vector<Stream> streams)
        : host_(std::move(host)), folder_(std::move(folder)), streams_(std::move(streams)) {}
    ~RunReader() override;

    void start();
    // Checks the run now rather than at the next poll, and retries a link that is down.
    void poll();
    void send_command(const QString& name);
    // No rank stops following.
    void follow_log(std::optional<int> rank);

    // For FollowLink.
    void subscribe();
    void on_message(const follow::Message::Body& message, std::string_view records);

signals:
    // All earlier records are invalid, and delivery restarts from the first record.
    void rewound(const QString& config_text);
    void config_read(const QString& config_text);
    void status_read(const reins::Status& status);
    void records_read(const std::shared_ptr<reins::app::RecordBatch>& batch);
    // Every record in the files has been delivered.
    void caught_up();
    void log_read(int rank, const QString& text);
    void unreadable(const QString& message);
    void refused(const QString& message);
    void link_changed(const reins::app::LinkState& state);

private:
    void parse_records(Stream stream, int64_t offset, std::string_view lines);

    Host host_;
    QString folder_;
    std::vector<Stream> streams_;
    std::shared_ptr<FollowLink> link_;
    int id_ = 0;
    std::optional<follow::Position> position_;  // how far the records have been delivered
    std::optional<int> log_rank_;
};

}  // namespace reins::app
