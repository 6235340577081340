// A run's events as a table, oldest first.
#pragma once

#include <QAbstractTableModel>

#include "app/run_records.h"

namespace reins::app {

class EventTable : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column { Time, Step, Type, Text, kColumns };

    using QAbstractTableModel::QAbstractTableModel;

    void append(const std::vector<RunEvent>& events);
    void clear();

    const RunEvent& at(int row) const { return events_.at(row); }
    const QList<int>& checkpoint_steps() const { return checkpoint_steps_; }

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    std::vector<RunEvent> events_;
    QList<int> checkpoint_steps_;
};

}  // namespace reins::app
