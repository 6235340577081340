#include "app/run_reader.h"

#include <QLocalSocket>
#include <QTimer>
#include <algorithm>

#include "app/record_parsing.h"
#include "app/wording.h"

namespace reins::app {
namespace {

constexpr int kRunPollMs = 1000;
constexpr int kFlushMs = 40;
constexpr int64_t kReadBytes = 1 << 20;

}  // namespace

void RunReader::start() {
    socket_ = new QLocalSocket(this);
    socket_->setReadBufferSize(kReadBytes);
    poll_timer_ = new QTimer(this);
    poll_timer_->setSingleShot(true);
    flush_timer_ = new QTimer(this);
    flush_timer_->setSingleShot(true);
    connect(poll_timer_, &QTimer::timeout, this, &RunReader::poll);
    connect(flush_timer_, &QTimer::timeout, this, &RunReader::flush);
    connect(socket_, &QLocalSocket::readyRead, this, &RunReader::read_socket);
    connect(socket_, &QLocalSocket::disconnected, poll_timer_, [this] { poll_timer_->start(kFlushMs); });
    poll();
}

void RunReader::poll() {
    poll_timer_->start(kRunPollMs);
    try {
        if (socket_->state() != QLocalSocket::UnconnectedState) {
            // A suspended supervisor keeps its socket open and says nothing.
            if (!std::exchange(heard_, false)) report(run_->read_status());
            return;
        }
        if (!run_) run_ = RunFolder::open(folder_.toStdString());
        if (!run_->holds_run()) throw std::runtime_error("Its folder was moved or deleted.");
        follow(run_->read_status());
    } catch (const std::exception& error) {
        reported_.clear();
        emit unreadable(QString::fromUtf8(error.what()));
    }
}

void RunReader::follow(const Status& status) {
    // A resume starts a new supervisor, and a restart new ranks. Both move overtaken records aside, and the
    // files may have grown back since.
    const bool restarted = first_rank_ != 0 && !status.ranks.empty() && status.ranks[0].pid != first_rank_;
    if (status.pid != supervisor_ || restarted || files_shrank()) rewind(status.pid);
    report(status);
    if (!ended_ && !status.socket.empty() && speaks_protocol_) {
        incoming_ = {};
        socket_->connectToServer(qt(status.socket));
        if (socket_->state() != QLocalSocket::UnconnectedState) return;
    }
    if (read_files()) {
        poll_timer_->start(0);
    } else {
        emit caught_up();
    }
}

void RunReader::rewind(int supervisor) {
    const QString config_text = qt(read_file(run_->config()));
    supervisor_ = supervisor;
    first_rank_ = 0;
    offsets_ = {};
    ended_ = false;
    batch_.reset();
    emit rewound(config_text);
}

bool RunReader::files_shrank() const {
    return std::ranges::any_of(kStreams, [&](Stream stream) {
        std::error_code error;
        const auto size = static_cast<int64_t>(fs::file_size(run_->stream(stream), error));
        return !error && size < offsets_.at(static_cast<size_t>(stream));
    });
}

// A part at a time, so that the first curves of a long run show early. True if it read anything.
bool RunReader::read_files() {
    const protocol::Offsets before = offsets_;
    for (const Stream stream : streams_) {
        const int64_t from = offsets_.at(static_cast<size_t>(stream));
        for (const FileLine& line : read_lines(run_->stream(stream), from, kReadBytes)) {
            take_record(stream, parse_without_tokens(line.text), line.offset, line.next);
        }
    }
    flush();
    return offsets_ != before;
}

void RunReader::read_socket() {
    heard_ = true;
    const QByteArray bytes = socket_->readAll();
    incoming_.append({bytes.constData(), static_cast<size_t>(bytes.size())});
    try {
        while (const std::optional<std::string> line = incoming_.next()) {
            // A damaged record makes a damaged message. The next one carries its own offset.
            if (const Json message = parse_without_tokens(*line); message.is_object()) take_message(message);
        }
    } catch (const std::exception& error) {
        speaks_protocol_ = false;
        socket_->abort();
        emit refused(QString("This run can be watched, but not controlled from here. %1").arg(error.what()));
    }
}

void RunReader::take_message(const Json& message) {
    const std::string type = message.value("type", "");
    if (type == "hello") {
        if (message.value("protocol", 0) != protocol::kVersion) {
            throw std::runtime_error("Another version of Reins started it.");
        }
        if (const int pid = message.value("pid", 0); pid != supervisor_ || files_shrank()) rewind(pid);
        socket_->write(to_line(protocol::subscribe(offsets_)).c_str());
        emit caught_up();
    } else if (type == "status") {
        report(status_from_json(message.at("status")));
    } else if (type == "record") {
        for (const Stream stream : streams_) {
            if (message.at("stream") != to_string(stream)) continue;
            take_record(stream, message.at("record"), message.at("offset"), message.at("next"));
        }
    } else if (type == "reply" && !message.value("ok", true)) {
        emit refused(qt(message.at("error")));
    }
}

void RunReader::take_record(Stream stream, const Json& record, int64_t offset, int64_t next) {
    int64_t& reached = offsets_.at(static_cast<size_t>(stream));
    if (offset < reached) return;
    reached = next;
    if (!batch_) {
        batch_ = std::make_shared<RecordBatch>();
        flush_timer_->start(kFlushMs);
    }
    if (!add_record(*batch_, stream, record)) {
        batch_->events.push_back({seconds_since_1970(), 0, "warning",
                                  QString("The line at byte %1 of %2.jsonl is damaged, and is not shown.")
                                      .arg(offset)
                                      .arg(qt(to_string(stream)))});
    }
}

void RunReader::report(const Status& status) {
    // status.json may still be behind the socket's last word.
    if (ended_ && !has_ended(status.state)) return;
    ended_ = has_ended(status.state);
    if (!status.ranks.empty()) first_rank_ = status.ranks[0].pid;
    if (std::string text = to_line(to_json(status)); text != reported_) {
        reported_ = std::move(text);
        emit status_read(status);
    }
}

void RunReader::flush() {
    if (batch_) emit records_read(std::exchange(batch_, nullptr));
}

void RunReader::send_command(const QString& name) {
    if (socket_->state() != QLocalSocket::ConnectedState) poll();
    if (socket_->state() == QLocalSocket::ConnectedState) {
        socket_->write(to_line(protocol::command(name.toStdString())).c_str());
        socket_->flush();
    } else if (!ended_) {
        emit refused(
            QString("The run cannot be reached from here. Use `reins %1` on the machine that it runs on.")
                .arg(name));
    }
}

}  // namespace reins::app
