#include "app/log/event_table.h"

#include <QDateTime>
#include <array>

#include "app/widgets/formatting.h"

namespace reins::app {

void EventTable::append(const std::vector<RunEvent>& events) {
    if (events.empty()) return;
    beginInsertRows({}, rowCount(), rowCount() + static_cast<int>(events.size()) - 1);
    for (const RunEvent& event : events) {
        events_.push_back(event);
        if (event.restart > 0) last_restart_ = event;
    }
    endInsertRows();
}

void EventTable::clear() {
    beginResetModel();
    events_.clear();
    last_restart_.reset();
    endResetModel();
}

bool EventTable::is_fatal(int row) const {
    if (at(row).type != "diagnosis") return false;
    for (int later = row + 1; later < rowCount() && at(later).type != "diagnosis"; ++later) {
        const RunEvent& event = at(later);
        if (event.restart > 0 || event.state == "failed") return true;
        if (event.type != "warning") break;
    }
    return false;
}

int EventTable::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(events_.size());
}

int EventTable::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : kColumns;
}

QVariant EventTable::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const RunEvent& event = at(index.row());
    if (role == Qt::ToolTipRole) return QString("<p>%1</p>").arg(event.text.toHtmlEscaped());
    if (role != Qt::DisplayRole) return {};
    switch (index.column()) {
        case Time:
            return QDateTime::fromSecsSinceEpoch(static_cast<qint64>(event.time)).toString("d MMM HH:mm:ss");
        case Step:
            return event.step;
        case Type:
            return event.type;
        default:
            return one_line(event.text);
    }
}

QVariant EventTable::headerData(int section, Qt::Orientation orientation, int role) const {
    constexpr std::array titles = {"Time", "Step", "Type", "Event"};
    if (orientation != Qt::Horizontal || section < 0 || section >= kColumns) return {};
    return role == Qt::DisplayRole ? titles.at(section) : QVariant();
}

}  // namespace reins::app
