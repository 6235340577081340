#include "app/widgets/cell_table.h"

#include "app/widgets/formatting.h"

namespace reins::app {

CellTable::CellTable(QList<Column> columns, Cell cell, QObject* parent)
    : QAbstractTableModel(parent), columns_(std::move(columns)), cell_(std::move(cell)) {}

void CellTable::reset(int rows) {
    beginResetModel();
    rows_ = rows;
    endResetModel();
}

void CellTable::set_title(int column, const QString& title) {
    columns_[column].title = title;
    emit headerDataChanged(Qt::Horizontal, column, column);
}

int CellTable::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : rows_;
}

int CellTable::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(columns_.size());
}

QVariant CellTable::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    if (role == Qt::DisplayRole) return one_line(cell_(index.row(), index.column()));
    return role == Qt::TextAlignmentRole ? headerData(index.column(), Qt::Horizontal, role) : QVariant();
}

QVariant CellTable::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columns_.size()) return {};
    const Column& column = columns_.at(section);
    if (role == Qt::TextAlignmentRole)
        return static_cast<int>((column.is_numeric ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
    return role == Qt::DisplayRole ? column.title : QVariant();
}

}  // namespace reins::app
