// The hosts that the user has added: whether each can be used, its devices, and its runs.
#pragma once

#include <QTimer>
#include <memory>
#include <optional>
#include <vector>

#include "app/backend/backend_call.h"
#include "app/backend/link_state.h"
#include "app/editor/devices.h"

namespace reins::app {

class RunList;
class RunQueue;

struct ListedHost {
    Host host;
    QString program;  // the path of `reins` there; empty to look for it
    LinkState link;
    std::optional<Devices> devices;
};

// "8 × NVIDIA H100", or with no GPU "16 CPU cores".
QString devices_in_words(const Devices& devices);

class HostList : public QObject {
    Q_OBJECT

public:
    // It keeps the hosts' parts of these two current.
    HostList(RunList& runs, RunQueue& queue, QObject* parent);

    std::vector<ListedHost> hosts() const;
    // From the user's SSH configuration.
    const QStringList& offered_names() const { return offered_; }
    // False where only the window is installed.
    bool trains_here() const { return trains_here_; }

    // Reads the saved hosts and the SSH configuration again.
    void reload();
    // A host that is there already gets the new path.
    void add(const QString& name, const QString& program);
    // Its runs go on.
    void remove(const Host& host);
    void try_now(const Host& host);

signals:
    void changed();
    void refused(const QString& message);

private:
    struct Entry {
        ListedHost listed;
        QTimer timer;  // also owns the calls
        bool asking = false;
    };

    void change_saved(const std::function<void()>& change);
    void show_saved(const std::vector<SavedHost>& saved);
    void poll(Entry& entry);
    void set_link(Entry& entry, const LinkState& link);

    RunList& runs_;
    RunQueue& queue_;
    std::vector<std::unique_ptr<Entry>> entries_;
    QStringList offered_;
    bool trains_here_ = true;
    int version_ = 0;  // of what was last read
};

}  // namespace reins::app
