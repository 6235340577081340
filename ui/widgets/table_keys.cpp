#include "ui/widgets/table_keys.h"

#include <QAction>
#include <QHeaderView>
#include <QTableView>
#include <algorithm>

namespace reins::ui {

void add_table_keys(QTableView* table) {
    const auto sort = [table] {
        const QHeaderView* header = table->horizontalHeader();
        const int column = std::max(0, table->currentIndex().column());
        const bool flip =
            header->sortIndicatorSection() == column && header->sortIndicatorOrder() == Qt::DescendingOrder;
        table->sortByColumn(column, flip ? Qt::AscendingOrder : Qt::DescendingOrder);
    };
    table->addAction("Sort by this column", Qt::Key_S, table, sort)->setShortcutContext(Qt::WidgetShortcut);
    table->addAction("Clear selection", Qt::Key_Escape, table, &QTableView::clearSelection)
        ->setShortcutContext(Qt::WidgetShortcut);
}

}  // namespace reins::ui
