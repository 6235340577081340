// The `reins follow` process shared by all RunReaders of one host. It is restarted when it exits.
#pragma once

#include <QElapsedTimer>
#include <QProcess>
#include <QTimer>
#include <map>
#include <memory>
#include <optional>

#include "app/backend/host.h"
#include "app/backend/link_state.h"
#include "schema/messages/follow_messages.h"

namespace reins::app {

class RunReader;

// For flow control. It lives on the UI thread, so its signal fires only after that thread has handled
// everything queued earlier.
class UiAcknowledger : public QObject {
    Q_OBJECT

signals:
    void acknowledged(int attempt, qint64 bytes);
};

// Use only from the reader thread.
class FollowLink : public QObject {
    Q_OBJECT

public:
    static std::shared_ptr<FollowLink> to(const Host& host);
    explicit FollowLink(Host host);
    ~FollowLink() override;

    const LinkState& state() const { return state_; }
    // Returns the id that tags this reader's messages.
    int add(RunReader* reader);
    void remove(int id);
    // Dropped while no process is running. Each reader sends its cursor to the next process.
    void send(const follow::Request& request);
    void retry_now();

signals:
    void delivered(int attempt, qint64 bytes);

private:
    void launch();
    void read();
    void drop_connection(const LinkState& state);
    void set_state(const LinkState& state);
    void on_silence_timeout();

    Host host_;
    QProcess* process_ = nullptr;
    UiAcknowledger* acknowledger_;
    LinkState state_;
    std::map<int, RunReader*> readers_;
    std::optional<follow::Message> message_;  // a header whose records have not all arrived
    QTimer retry_timer_;
    QTimer silence_timer_;
    QElapsedTimer since_command_;
    int last_id_ = 0;
    int attempt_ = 0;
    int failures_ = 0;  // consecutive
};

}  // namespace reins::app
