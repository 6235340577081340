// The user's runs, newest first: this machine's, polled off the UI thread, and those of other hosts.
#pragma once

#include <QAbstractListModel>
#include <QTimer>
#include <functional>
#include <map>
#include <memory>
#include <set>

#include "app/backend/host.h"
#include "app/backend/link_state.h"
#include "app/home/run_filter.h"
#include "app/window/listed_run.h"
#include "app/window/local_runs.h"

namespace reins::app {

// The rows are the runs that match the filter. Qt::CheckStateRole is a run's check box.
class RunList : public QAbstractListModel {
    Q_OBJECT

public:
    explicit RunList(QObject* parent = nullptr);

    const ListedRun& at(int row) const { return rows_.at(row); }
    QModelIndex find(const RunAddress& address) const;
    // Ignores the filter. Null if the run is unknown. The pointer is valid until the list changes.
    const ListedRun* known(const RunAddress& address) const;
    int known_count() const;
    // Also the folders that hold no run.
    std::vector<ListedRun> known_runs() const;
    // Whether this machine's runs have been read once.
    bool is_loaded() const { return by_host_.contains(QString()); }
    // The run that `run` was forked from. Null if there is none, or if it is no longer listed.
    const ListedRun* parent_of(const ListedRun& run) const;
    // The newest runs of that sweep, as many as can be overlaid.
    std::vector<RunAddress> runs_of_sweep(const QString& sweep) const;

    void refresh();
    // Polls that host once, for example after changing something there.
    void refresh_host(const Host& host);
    // The same for a remote host, reporting the connection's state. Nothing happens once `context` is gone.
    void refresh_host(const Host& host, QObject* context, const std::function<void(const LinkState&)>& done);
    // Replaces all of that host's runs.
    void show_host(const Host& host, std::vector<ListedRun> runs);
    void forget_host(const Host& host) { show_host(host, {}); }
    // Overrides the attached run's status, which is newer than the last poll, so that the list agrees with
    // the run's header.
    void follow(const RunAddress& address, const std::optional<Status>& status);

    // See RunFilter.
    void set_filter(const QString& text);

    // In the order in which they were checked. Ignores the filter.
    std::vector<ListedRun> checked() const;
    void set_checked(const RunAddress& address, bool checked);
    void check_only(std::vector<RunAddress> addresses);

    int rowCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;

signals:
    // Also emitted when a checked run is renamed or leaves the list.
    void checked_changed();
    // Emitted after each reply from a host.
    void updated();

private:
    void rebuild_rows();

    std::map<QString, std::vector<ListedRun>> by_host_;
    std::map<QString, QHash<QString, ListedRun>>
        settled_;                    // by remote host and stamp, so not to be sent again
    std::set<QString> older_hosts_;  // those without `reins poll`
    std::vector<ListedRun> rows_;
    std::optional<ListedRun> followed_;
    std::vector<RunAddress> checked_;
    RunFilter filter_;
    std::shared_ptr<LocalRuns> local_ = std::make_shared<LocalRuns>();  // a poll may outlive the list
    QTimer timer_;
    int polls_ = 0;
};

}  // namespace reins::app
