// The user's runs, newest first, polled off the UI thread.
#pragma once

#include <QAbstractListModel>
#include <QTimer>

#include "contract/status.h"

namespace reins::app {

struct ListedRun {
    QString folder;
    Status status;
};

// Reads files. A run whose status is damaged is listed as failed, with the reason as its diagnosis.
std::vector<ListedRun> list_runs();

class RunList : public QAbstractListModel {
    Q_OBJECT

public:
    explicit RunList(QObject* parent = nullptr);

    const ListedRun& at(int row) const { return runs_.at(row); }
    QModelIndex find(const QString& folder) const;
    void refresh();
    // The attached run is known sooner than the next poll, and the list must not contradict its header.
    void follow(const QString& folder, const std::optional<Status>& status);

    int rowCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;

private:
    void show_runs(std::vector<ListedRun> runs);

    std::vector<ListedRun> runs_;
    std::optional<ListedRun> followed_;
    QTimer timer_;
    int polls_ = 0;
};

}  // namespace reins::app
