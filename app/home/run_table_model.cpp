#include "app/home/run_table_model.h"

#include <algorithm>
#include <utility>

#include "app/backend/background.h"
#include "app/widgets/cell_text.h"
#include "app/widgets/formatting.h"
#include "app/window/run_list.h"
#include "schema/records/metrics.h"
#include "schema/settings/settings.h"

namespace reins::app {
namespace {

QVariant column_alignment(const RunColumn& column) {
    const bool is_number = column.is_metric() || column.kind == RunColumn::Kind::Step;
    return static_cast<int>((is_number ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
}

QString describe_column(const RunColumn& column) {
    const std::string key = column.key.toStdString();
    if (column.kind == RunColumn::Kind::Eval)
        return column.key + ", at the last evaluation\n" +
               qt(describe_metric(key).value_or(Metric()).meaning);
    if (column.kind != RunColumn::Kind::Setting) return column.is_metric() ? "At the last step" : "";
    const Setting* setting = find_setting(key);
    return column.key + (setting != nullptr ? '\n' + qt(setting->help) : QString());
}

}  // namespace

RunTableModel::RunTableModel(const RunList& runs, const RunQueue& queue, QObject* parent)
    : QAbstractTableModel(parent), runs_(runs), queue_(queue) {
    connect(&runs, &RunList::updated, this, &RunTableModel::rebuild);
    connect(&queue, &RunQueue::changed, this, &RunTableModel::rebuild);
}

void RunTableModel::set_query(RunTableQuery query) {
    query_ = std::move(query);
    rebuild();
}

void RunTableModel::set_active(bool active) {
    if (std::exchange(active_, active) != active) rebuild();
}

void RunTableModel::rebuild() {
    stale_ = building_;
    if (!active_ || building_) return;
    building_ = true;
    in_background(
        this,
        [runs = runs_.known_runs(), queue = queue_.entries(), query = query_] {
            return build_run_table(runs, queue, query);
        },
        [this](RunTable table) {
            building_ = false;
            stale_ ? rebuild() : show_table(std::move(table));
        },
        [this](const QString&) { building_ = false; });
}

void RunTableModel::show_table(RunTable table) {
    const auto layout_of = [](const RunRow& row) { return std::pair(row.id, row.kind); };
    if (table.columns == table_.columns &&
        std::ranges::equal(table.rows, table_.rows, {}, layout_of, layout_of)) {
        table_ = std::move(table);
        if (rowCount() > 0) emit dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
    } else {
        beginResetModel();
        table_ = std::move(table);
        endResetModel();
    }
    emit rebuilt();
}

int RunTableModel::column_of(const QString& key) const {
    const auto found = std::ranges::find(table_.columns, key, &RunColumn::key);
    return found != table_.columns.end() ? static_cast<int>(found - table_.columns.begin()) : -1;
}

int RunTableModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(table_.rows.size());
}

int RunTableModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(table_.columns.size());
}

QVariant RunTableModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const RunRow& row = table_.rows.at(index.row());
    const RunColumn& column = table_.columns.at(index.column());
    const RunCell& cell = row.cells.at(index.column());
    const bool is_message = !row.message.isEmpty() && index.column() == kMessageColumn;
    if (role == Qt::DisplayRole) return is_message ? one_line(row.message) : cell.text;
    if (role == Qt::ToolTipRole) return cell_tooltip(is_message ? row.message : cell.tip);
    return role == Qt::TextAlignmentRole && !is_message ? column_alignment(column) : QVariant();
}

QVariant RunTableModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) return {};
    const RunColumn& column = table_.columns[section];
    if (role == Qt::ToolTipRole) return cell_tooltip(describe_column(column));
    if (role == Qt::TextAlignmentRole) return column_alignment(column);
    if (role != Qt::DisplayRole) return {};
    return QString(one_line(column.title) +
                   (column.key == query_.sort_by ? sort_arrow(query_.descending) : QString()));
}

}  // namespace reins::app
