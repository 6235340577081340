#include "app/samples/sample_service.h"

#include <algorithm>
#include <vector>

#include "app/backend/backend_call.h"
#include "app/widgets/formatting.h"
#include "base/json/json_limits.h"

namespace reins::app {
namespace {

constexpr int kExitsBeforeFailure = 3;
constexpr int kFirstRelaunchMs = 200;
constexpr int kMaxRelaunchMs = 10000;

}  // namespace

// One parsed line of the service's output.
struct SampleService::Message {
    RequestId id = 0;
    Delivery deliver;
    QString error;
    std::optional<index::SampleFacts> notice;
    bool is_rewind = false;

    static Message read(const QByteArray& line,
                        const std::map<RequestId, std::shared_ptr<const Reader>>& readers) {
        const Json reply = json_or_discarded(line.toStdString());
        Message message;
        if (!reply.is_object()) return message;
        try {
            if (const Json id = reply.get<index::RequestEnvelope>().id; !id.is_null()) id.get_to(message.id);
            const auto kind = reply.get<index::ServiceLine>();
            message.error = qt(kind.error);
            if (kind.notice) {
                message.notice = reply.get<index::Notice>().summary;
                message.is_rewind = kind.notice == index::NoticeKind::Rewound;
            } else if (readers.contains(message.id) && kind.error.empty() && !kind.superseded) {
                message.deliver = (*readers.at(message.id))(reply);
            }
        } catch (const std::exception& error) {
            message.error =
                QString(
                    "The output of `reins samples` cannot be read (%1). Use the same version of Reins "
                    "for the window and for the run's host.")
                    .arg(error.what());
        }
        return message;
    }
};

SampleService::SampleService(Host host, QString folder) : host_(std::move(host)), folder_(std::move(folder)) {
    relaunch_.setSingleShot(true);
    connect(&relaunch_, &QTimer::timeout, this, &SampleService::launch);
}

SampleService::~SampleService() = default;

SampleService::RequestId SampleService::enqueue(QObject* context, Json request, const QueryOptions& options,
                                                Reader read, OnFailure failed) {
    append_fields(request,
                  index::RequestEnvelope{++last_id_, options.channel.empty() ? Json() : Json(options.channel),
                                         options.waits_for_index});
    const QByteArray line = QByteArray::fromStdString(to_line(request));
    pending_[last_id_] = {context, line, std::make_shared<const Reader>(std::move(read)), std::move(failed)};
    if (process_ != nullptr) process_->write(line);
    if (launches_ == 0 && !relaunch_.isActive()) relaunch_.start(0);
    if (ended_ && !relaunch_.isActive()) QTimer::singleShot(0, this, &SampleService::fail_pending_requests);
    return last_id_;
}

void SampleService::cancel(RequestId id) {
    pending_.erase(id);
}

void SampleService::retry() {
    if (ended_) relaunch_.start(0);
}

void SampleService::launch() {
    ++launches_;
    ended_ = false;
    call_ = std::make_unique<QObject>();
    new BackendCall(
        host_, call_.get(), {"samples", folder_, "--serve"},
        [this](const BackendReply& reply) { on_exit(reply); },
        [this](QProcess& process) {
            connect(&process, &QProcess::started, call_.get(), [this, &process] {
                process_ = &process;
                for (const auto& [id, pending] : pending_) process.write(pending.line);
            });
            connect(&process, &QProcess::readyReadStandardOutput, call_.get(), [this] { read_lines(); });
        });
}

// Parses one batch at a time, so that replies and notices keep their order.
void SampleService::read_lines() {
    if (parsing_ || process_ == nullptr || !process_->canReadLine()) return;
    QByteArrayList lines;
    while (process_->canReadLine()) lines << process_->readLine();
    std::map<RequestId, std::shared_ptr<const Reader>> readers;
    for (const auto& [id, pending] : pending_) readers[id] = pending.read;
    parsing_ = true;
    in_background(
        this,
        [lines = std::move(lines), readers = std::move(readers)] {
            auto messages = std::make_shared<std::vector<Message>>();
            for (const QByteArray& line : lines) messages->push_back(Message::read(line, readers));
            return messages;
        },
        [this, launch = launches_](const std::shared_ptr<std::vector<Message>>& messages) {
            const QPointer<SampleService> alive(this);
            for (Message& message : *messages) {
                // Ignore the output of a process that has exited. The next process gets its pending requests.
                if (launch == launches_ && process_ != nullptr) on_message(message);
                if (alive == nullptr) return;
            }
            parsing_ = false;
            read_lines();
        });
}

void SampleService::on_message(Message& message) {
    if (message.notice) return on_notice(std::move(*message.notice), message.is_rewind);
    const auto entry = pending_.extract(message.id);
    if (entry.empty()) return;
    consecutive_exits_ = 0;
    const PendingRequest& pending = entry.mapped();
    if (pending.context == nullptr) return;
    if (message.deliver) message.deliver();
    if (!message.error.isEmpty() && pending.failed) pending.failed(message.error);
}

void SampleService::on_notice(index::SampleFacts summary, bool is_rewind) {
    const bool is_invalidated = std::exchange(interrupted_, false) || is_rewind;
    const bool has_more = std::exchange(has_summary_, true) && summary.samples != summary_.samples;
    summary_ = std::move(summary);
    failure_.clear();
    emit summary_changed();
    if (is_invalidated) {
        emit rewound();
    } else if (has_more) {
        emit samples_added();
    }
}

void SampleService::on_exit(const BackendReply& reply) {
    process_.clear();
    interrupted_ = ended_ = true;
    if (!reply.is_host_unusable()) {
        relaunch_.start(std::min(kMaxRelaunchMs, kFirstRelaunchMs << std::min(consecutive_exits_, 8)));
        if (++consecutive_exits_ < kExitsBeforeFailure) return;
    }
    failure_ = reply.errors.isEmpty() ? "`reins samples --serve` exits immediately. Try it in a terminal."
                                      : reply.reason();
    emit summary_changed();
    fail_pending_requests();
}

void SampleService::fail_pending_requests() {
    const QString why = failure_;
    if (why.isEmpty()) return;
    for (const auto& [id, pending] : std::exchange(pending_, {})) {
        if (pending.context != nullptr && pending.failed) pending.failed(why);
    }
}

}  // namespace reins::app
