// Follows one run from the reader thread: over its socket while it lives, else from its files.
#pragma once

#include <QObject>
#include <memory>

#include "app/host.h"
#include "app/run_records.h"
#include "contract/protocol.h"
#include "contract/run_folder.h"

class QLocalSocket;
class QTimer;

namespace reins::app {

class RunReader : public QObject {
    Q_OBJECT

public:
    // A reader of the metrics alone is light: it takes no commands, and its status has no timelines.
    RunReader(Host host, QString folder, std::vector<Stream> streams)
        : host_(std::move(host)), folder_(std::move(folder)), streams_(std::move(streams)) {}

    void start();
    // Looks at the run folder now, rather than at the next poll.
    void poll();
    void send_command(const QString& name);

signals:
    // What came before is void, and the records start again from the first.
    void rewound(const QString& config_text);
    void status_read(const reins::Status& status);
    void records_read(const std::shared_ptr<reins::app::RecordBatch>& batch);
    // Every record in the files has been delivered, or the socket has taken over.
    void caught_up();
    void unreadable(const QString& message);
    void refused(const QString& message);

private:
    void follow(const Status& status);
    void rewind(int supervisor);
    bool files_shrank() const;
    bool read_files();
    void read_socket();
    void take_message(const Json& message);
    void take_record(Stream stream, const Json& record, int64_t offset, int64_t next);
    void report(const Status& status);
    void flush();

    Host host_;
    QString folder_;
    std::vector<Stream> streams_;
    std::optional<RunFolder> run_;
    QLocalSocket* socket_ = nullptr;
    QTimer* poll_timer_ = nullptr;
    QTimer* flush_timer_ = nullptr;
    LineSplitter incoming_;
    protocol::Offsets offsets_{};
    std::optional<int> supervisor_;  // whose records these are
    int first_rank_ = 0;             // the process of rank 0, which an automatic restart replaces
    bool ended_ = false;
    bool heard_ = false;  // on the socket, since the last poll
    bool speaks_protocol_ = true;
    std::string reported_;
    std::shared_ptr<RecordBatch> batch_;
};

}  // namespace reins::app
