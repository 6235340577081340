// The runs table as an item model. It is rebuilt off the UI thread when the runs or the query change.
#pragma once

#include <QAbstractTableModel>

#include "app/home/run_table.h"

namespace reins::app {

class RunList;

class RunTableModel : public QAbstractTableModel {
    Q_OBJECT

public:
    RunTableModel(const RunList& runs, const RunQueue& queue, QObject* parent);

    const RunTable& table() const { return table_; }
    const RunTableQuery& query() const { return query_; }
    void set_query(RunTableQuery query);
    // The table is kept up to date only while it is active.
    void set_active(bool active);
    // -1 if that column is not shown.
    int column_of(const QString& key) const;
    // The first of the columns that a row's message covers. They end before the state.
    static constexpr int kMessageColumn = 3;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

signals:
    // After each rebuild, which resets the model only if the rows or the columns have changed.
    void rebuilt();

private:
    void rebuild();
    void show_table(RunTable table);

    const RunList& runs_;
    const RunQueue& queue_;
    RunTableQuery query_;
    RunTable table_;
    bool active_ = false;
    bool building_ = false;
    bool stale_ = false;  // something changed during the build
};

}  // namespace reins::app
