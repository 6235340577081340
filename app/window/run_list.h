// The user's runs, newest first: this machine's, polled off the UI thread, and those of other hosts.
#pragma once

#include <QAbstractListModel>
#include <QTimer>
#include <functional>
#include <map>

#include "app/backend/host.h"
#include "app/backend/link_state.h"
#include "schema/records/status.h"

namespace reins::app {

struct RunAddress {
    Host host;
    QString folder;  // a path on that host

    bool operator==(const RunAddress&) const = default;
};

struct ListedRun {
    QString folder;
    Status status;
    Host host;
    QString title;  // empty unless it was renamed
    QString notes;
    std::vector<double> sparkline;
    bool elsewhere = false;  // outside its host's runs folder

    RunAddress address() const { return {host, folder}; }
    QString name() const { return title.isEmpty() ? folder.section('/', -1) : title; }
};

// Reads files. A run whose status is damaged is listed as failed, with the reason as its diagnosis.
std::vector<ListedRun> list_runs();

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
    std::vector<ListedRun> known_runs() const;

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

    // Each word must appear in a run's name, folder name, notes, state or host. Case-insensitive.
    void set_filter(const QString& words);

    // In the order in which they were checked. Ignores the filter.
    std::vector<ListedRun> checked() const;
    void set_checked(const RunAddress& address, bool checked);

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
    std::vector<ListedRun> rows_;
    std::optional<ListedRun> followed_;
    std::vector<RunAddress> checked_;
    QStringList filter_;
    QTimer timer_;
    int polls_ = 0;
};

}  // namespace reins::app
