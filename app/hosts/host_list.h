// The hosts that the user has added: whether each can be used, its devices, and its runs.
#pragma once

#include <QTimer>
#include <memory>
#include <optional>
#include <vector>

#include "app/backend/backend_call.h"
#include "app/backend/link_state.h"
#include "schema/replies/picker_replies.h"

namespace reins::app {

class RunList;
class RunQueue;

struct ListedHost {
    Host host;
    QString program;  // path of `reins` on the host; empty to search for it
    LinkState link;
    std::optional<DevicesReply> devices;
};

// "8 × NVIDIA H100", or with no GPU "16 CPU cores".
QString describe_host_devices(const DevicesReply& devices);

class HostList : public QObject {
    Q_OBJECT

public:
    // Keeps the remote hosts' entries in `runs` and `queue` up to date.
    HostList(RunList& runs, RunQueue& queue, QObject* parent);

    std::vector<ListedHost> hosts() const;
    // The host names in the user's SSH configuration.
    const QStringList& ssh_hosts() const { return ssh_hosts_; }
    // False if only the window is installed, without the trainer.
    bool can_train_locally() const { return can_train_locally_; }

    // Reads the saved hosts and the SSH configuration again.
    void reload();
    // Adding an existing host updates its program path.
    void add(const QString& name, const QString& program);
    // The host's runs keep running.
    void remove(const Host& host);
    void retry_now(const Host& host);

signals:
    void changed();
    void refused(const QString& message);

private:
    struct Entry {
        ListedHost listed;
        QTimer timer;  // also the context object of this host's calls
        bool polling = false;
    };

    void change_saved(const std::function<void()>& change);
    void show_saved(const std::vector<SavedHost>& saved);
    void poll(Entry& entry);
    void set_link(Entry& entry, const LinkState& link);

    RunList& runs_;
    RunQueue& queue_;
    std::vector<std::unique_ptr<Entry>> entries_;
    QStringList ssh_hosts_;
    bool can_train_locally_ = true;
    int version_ = 0;  // of the latest result applied; older results are dropped
};

}  // namespace reins::app
