#include "app/backend/follow_link.h"

#include <QCoreApplication>
#include <algorithm>

#include "app/backend/backend_call.h"
#include "app/run/run_reader.h"

namespace reins::app {
namespace {

// `reins follow` sends a message at least every 2 s.
constexpr int kSilenceTimeoutMs = 8000;
constexpr int kDisconnectTimeoutMs = 20000;

}  // namespace

std::shared_ptr<FollowLink> FollowLink::to(const Host& host) {
    static std::map<QString, std::weak_ptr<FollowLink>> links;
    std::shared_ptr<FollowLink> link = links[host.name].lock();
    if (!link) links[host.name] = link = std::make_shared<FollowLink>(host);
    return link;
}

FollowLink::FollowLink(Host host) : host_(std::move(host)), acknowledger_(new UiAcknowledger) {
    if (const QCoreApplication* application = QCoreApplication::instance())
        acknowledger_->moveToThread(application->thread());
    connect(this, &FollowLink::delivered, acknowledger_, &UiAcknowledger::acknowledged);
    connect(acknowledger_, &UiAcknowledger::acknowledged, this, [this](int attempt, qint64 bytes) {
        if (attempt == attempt_) send({.body = follow::More{bytes}});
    });
    retry_timer_.setSingleShot(true);
    silence_timer_.setSingleShot(true);
    connect(&retry_timer_, &QTimer::timeout, this, &FollowLink::launch);
    connect(&silence_timer_, &QTimer::timeout, this, &FollowLink::on_silence_timeout);
    launch();
}

FollowLink::~FollowLink() {
    acknowledger_->deleteLater();
    if (process_ == nullptr) return;
    process_->disconnect(this);
    // A Stop sent just before the window closed must still arrive.
    constexpr int grace_ms = 2000;
    process_->closeWriteChannel();
    if (since_command_.isValid() && !since_command_.hasExpired(grace_ms)) process_->waitForFinished(grace_ms);
    process_->kill();
    process_->waitForFinished();
}

int FollowLink::add(RunReader* reader) {
    readers_[++last_id_] = reader;
    return last_id_;
}

void FollowLink::remove(int id) {
    readers_.erase(id);
    send({id, follow::Leave()});
}

void FollowLink::send(const follow::Request& request) {
    if (process_ == nullptr) return;
    if (std::holds_alternative<follow::Command>(request.body)) since_command_.start();
    process_->write(QByteArray::fromStdString(follow::encode(request)));
}

void FollowLink::retry_now() {
    if (process_ != nullptr) return;
    set_state({LinkState::Kind::Connecting, state_.error});
    launch();
}

void FollowLink::launch() {
    retry_timer_.stop();
    ++attempt_;
    message_.reset();
    process_ = new QProcess(this);
    connect(process_, &QProcess::readyReadStandardOutput, this, &FollowLink::read);
    connect(process_, &QProcess::finished, this, [this](int status, QProcess::ExitStatus exit) {
        read();
        drop_connection(link_after_failure(exit == QProcess::NormalExit ? status : -1,
                                           QString::fromUtf8(process_->readAllStandardError())));
    });
    connect(
        process_, &QProcess::errorOccurred, this,
        [this, program = QPointer(process_)](QProcess::ProcessError error) {
            if (error != QProcess::FailedToStart || !program || program != process_) return;
            drop_connection({LinkState::Kind::NeedsUser,
                             process_->program() + " could not be started. Install Reins again."});
        },
        Qt::QueuedConnection);
    start_backend(*process_, host_, {"follow"});
    // The flow-control window: the most that the UI thread may have to handle at once. A remote host needs
    // more bytes in flight.
    send({.body = follow::More{host_.is_local() ? 1 << 20 : 1 << 21}});
    for (const auto& [id, reader] : readers_) reader->subscribe();
}

void FollowLink::read() {
    if (process_->bytesAvailable() > 0) {
        failures_ = 0;
        silence_timer_.start(kSilenceTimeoutMs);
        set_state({LinkState::Kind::Up, {}});
    }
    while (true) {
        if (!message_) {
            if (!process_->canReadLine()) return;
            message_ = follow::parse_message(process_->readLine().toStdString());
            continue;
        }
        // Wait for the complete payload, so that a dropped connection leaves no partial records.
        const auto* header = std::get_if<follow::Records>(&message_->body);
        const int64_t bytes = header != nullptr ? header->bytes : 0;
        if (process_->bytesAvailable() < bytes) return;
        const QByteArray records = bytes > 0 ? process_->read(bytes) : QByteArray();
        const follow::Message message = std::move(*message_);
        message_.reset();
        if (const auto reader = readers_.find(message.id.value_or(0)); reader != readers_.end())
            reader->second->on_message(message.body,
                                       {records.constData(), static_cast<size_t>(records.size())});
        if (bytes > 0) emit delivered(attempt_, bytes);
    }
}

void FollowLink::on_silence_timeout() {
    if (host_.is_local()) return;
    const LinkState silent{LinkState::Kind::Down, host_.name + " has stopped answering."};
    if (!state_.is_up()) return drop_connection(silent);
    set_state(silent);
    silence_timer_.start(kDisconnectTimeoutMs);
}

void FollowLink::drop_connection(const LinkState& state) {
    silence_timer_.stop();
    process_->disconnect(this);
    process_->kill();
    process_->waitForFinished();
    std::exchange(process_, nullptr)->deleteLater();
    if (state.kind == LinkState::Kind::Down) retry_timer_.start(1000 << std::min(failures_++, 4));
    set_state(state);
}

void FollowLink::set_state(const LinkState& state) {
    if (std::exchange(state_, state) == state) return;
    for (const auto& [id, reader] : readers_) emit reader->link_changed(state);
}

}  // namespace reins::app
