// A read-only table model whose owner stores the rows and formats each cell on demand.
#pragma once

#include <QAbstractTableModel>
#include <functional>

namespace reins::app {

class CellTable : public QAbstractTableModel {
public:
    struct Column {
        QString title;
        bool is_numeric = false;
    };
    using Cell = std::function<QString(int row, int column)>;

    CellTable(QList<Column> columns, Cell cell, QObject* parent);

    // Call after the owner's rows have changed.
    void reset(int rows);
    void set_title(int column, const QString& title);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    QList<Column> columns_;
    Cell cell_;
    int rows_ = 0;
};

}  // namespace reins::app
