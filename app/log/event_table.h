// A run's events as a table, oldest first.
#pragma once

#include <QAbstractTableModel>

#include "app/run/run_records.h"

namespace reins::app {

class EventTable : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column { Time, Step, Type, Text, kColumns };

    using QAbstractTableModel::QAbstractTableModel;

    void append(const std::vector<RunEvent>& events);
    void clear();

    const RunEvent& at(int row) const { return events_.at(row); }
    // Null if there is none.
    const RunEvent* last_restart() const { return last_restart_ ? &*last_restart_ : nullptr; }
    // Whether the row is a diagnosis that ended the ranks. Other diagnoses, such as a slow rank, are
    // warnings.
    bool is_fatal(int row) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    std::vector<RunEvent> events_;
    std::optional<RunEvent> last_restart_;
};

}  // namespace reins::app
