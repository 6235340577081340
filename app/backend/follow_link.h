// The one `reins follow` that serves all readers of a host. It is started again when it ends.
#pragma once

#include <QElapsedTimer>
#include <QProcess>
#include <QTimer>
#include <map>
#include <memory>

#include "app/backend/host.h"
#include "app/backend/link_state.h"
#include "base/json/json.h"

namespace reins::app {

class RunReader;

// Lives on the UI thread, so that its signal comes after all that was sent there before.
class UiReceipt : public QObject {
    Q_OBJECT

signals:
    void taken(int attempt, qint64 bytes);
};

// Only for the reader thread.
class FollowLink : public QObject {
    Q_OBJECT

public:
    static std::shared_ptr<FollowLink> to(const Host& host);
    explicit FollowLink(Host host);
    ~FollowLink() override;

    const LinkState& state() const { return state_; }
    // Gives the id of its messages.
    int add(RunReader* reader);
    void remove(int id);
    // While there is no process it is dropped. The next one is told each reader's place.
    void send(const Json& request);
    void retry_now();

signals:
    void delivered(int attempt, qint64 bytes);

private:
    void launch();
    void read();
    void lose(const LinkState& state);
    void set_state(const LinkState& state);
    void notice_silence();

    Host host_;
    QProcess* process_ = nullptr;
    UiReceipt* receipt_;
    LinkState state_;
    std::map<int, RunReader*> readers_;
    Json message_;  // the one whose records have not all come
    QTimer retry_;
    QTimer silence_;
    QElapsedTimer since_command_;
    int last_id_ = 0;
    int attempt_ = 0;
    int failures_ = 0;  // in a row
};

}  // namespace reins::app
