#include "app/compare/group_readout.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "app/widgets/cell_text.h"
#include "app/widgets/formatting.h"

namespace reins::app {

GroupReadout::GroupReadout(const GroupComparison& comparison, QObject* parent) : QAbstractTableModel(parent) {
    connect(&comparison, &GroupComparison::changed, this,
            [this, &comparison] { set_plotted(comparison.plotted()); });
}

void GroupReadout::set_plotted(const GroupsPlotted& plotted) {
    using Group = GroupsPlotted::Group;
    // A reset would lose the selection and the scroll position at every step of a live run.
    if (std::ranges::equal(plotted.groups, plotted_.groups, {}, &Group::label, &Group::label)) {
        plotted_ = plotted;
    } else {
        beginResetModel();
        plotted_ = plotted;
        highlighted_.reset();
        endResetModel();
    }
    emit plots_changed();
    announce_values();
}

void GroupReadout::announce_values() {
    emit headerDataChanged(Qt::Horizontal, Value, Value);
    if (rowCount() > 0) emit dataChanged(index(0, Label), index(rowCount() - 1, Step));
    emit cursor_changed();
}

void GroupReadout::hover(size_t plot, std::optional<int> step) {
    if (std::exchange(hovered_, {plot, step}) != Cursor{plot, step}) announce_values();
}

void GroupReadout::pin(size_t plot, std::optional<int> step) {
    hovered_ = {};
    pinned_ = {plot, step};
    announce_values();
}

void GroupReadout::highlight(std::optional<int> row) {
    highlighted_ = row;
    emit cursor_changed();
}

int GroupReadout::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(plotted_.groups.size());
}

int GroupReadout::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : Columns;
}

QString GroupReadout::label_text(size_t row, int role) const {
    const GroupsPlotted::Group& group = plotted_.groups.at(row);
    const int with_values = active_plot().curves.at(row).runs;
    const bool is_partial = with_values > 0 && with_values < group.runs;
    if (role == Qt::DisplayRole)
        return one_line(group.label) + (is_partial ? QString(" · only %1").arg(with_values) : "");
    QString tip = group.label.left(1000);
    if (with_values < group.runs)
        tip += QString("\nRuns that have this metric: %1 of %2.").arg(with_values).arg(group.runs);
    if (!group.problems.isEmpty()) tip += '\n' + group.problems.left(1000);
    return cell_tooltip(tip);
}

QVariant GroupReadout::data(const QModelIndex& index, int role) const {
    if (!index.isValid() || (role != Qt::DisplayRole && role != Qt::ToolTipRole && role != Qt::UserRole))
        return {};
    const GroupsPlotted::Group& group = plotted_.groups.at(index.row());
    if (index.column() == Label && role == Qt::UserRole) return group.label;
    if (index.column() == Label || role == Qt::ToolTipRole) return label_text(index.row(), role);
    const GroupCurve& curve = active_plot().curves.at(index.row());
    const GroupPoint* point = curve.at(step());
    if (point == nullptr || (index.column() == Kl && !active_plot().choice.against_kl)) {
        if (role == Qt::UserRole) return {};
        return index.column() == Value && curve.runs == 0 && !group.problems.isEmpty() ? "cannot be read"
                                                                                       : "–";
    }
    const double number = index.column() == Value ? point->value
                          : index.column() == Kl  ? point->x
                                                  : point->step;
    if (role == Qt::UserRole) return std::isnan(number) ? QVariant() : QVariant(number);
    if (index.column() == Step) return QString::number(point->step);
    const bool has_deviation = index.column() == Value && curve.runs > 1 && std::isfinite(number);
    return format_number(number) + (has_deviation ? " ± " + format_number(point->deviation) : "");
}

QVariant GroupReadout::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || role != Qt::DisplayRole) return {};
    return QStringList{"Runs", metric_label(active_plot().choice.metric), "KL", "Step"}.value(section);
}

}  // namespace reins::app
