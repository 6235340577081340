#include "ui/compare/legend_table.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QSortFilterProxyModel>
#include <QStyledItemDelegate>
#include <utility>

#include "app/widgets/cell_text.h"
#include "ui/widgets/basics.h"

namespace reins::ui {
namespace {

// Numbers come before strings, and cells without a value come last in both directions.
class LegendOrder : public QSortFilterProxyModel {
public:
    using QSortFilterProxyModel::QSortFilterProxyModel;

    // The style's own indicator points the opposite way to the window's other tables.
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
        QVariant title = QSortFilterProxyModel::headerData(section, orientation, role);
        if (role != Qt::DisplayRole || orientation != Qt::Horizontal || section != sortColumn()) return title;
        return title.toString() + app::sort_arrow(sortOrder() == Qt::DescendingOrder);
    }

protected:
    bool lessThan(const QModelIndex& left, const QModelIndex& right) const override {
        const QVariant one = left.data(Qt::UserRole);
        const QVariant other = right.data(Qt::UserRole);
        if (one.isValid() != other.isValid()) return one.isValid() == (sortOrder() == Qt::AscendingOrder);
        if (one.typeId() != other.typeId()) return one.typeId() == QMetaType::Double;
        return QSortFilterProxyModel::lessThan(left, right);
    }
};

class LegendSwatchDelegate : public QStyledItemDelegate {
public:
    LegendSwatchDelegate(QSortFilterProxyModel* order, LegendTable::StyleOfRow style_of)
        : QStyledItemDelegate(order), order_(*order), style_of_(std::move(style_of)) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        QStyledItemDelegate::paint(painter, option, index);
        paint_swatch(*painter, QPointF(option.rect.left() + 20, QRectF(option.rect).center().y()),
                     style_of_(order_.mapToSource(index).row()));
    }

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
        QStyledItemDelegate::initStyleOption(option, index);
        option->features |= QStyleOptionViewItem::HasDecoration;
        option->decorationSize = {LegendTable::kSwatchWidth - 6, 12};
    }

private:
    const QSortFilterProxyModel& order_;
    LegendTable::StyleOfRow style_of_;
};

}  // namespace

LegendTable::LegendTable(const QString& name, QAbstractItemModel* lines, StyleOfRow style_of) {
    QSortFilterProxyModel* order = new LegendOrder(this);
    order->setSortRole(Qt::UserRole);
    order->setSourceModel(lines);
    set_up_table(this, name, order);
    setItemDelegateForColumn(0, new LegendSwatchDelegate(order, std::move(style_of)));
    setHorizontalScrollMode(ScrollPerPixel);
    setTextElideMode(Qt::ElideMiddle);
    verticalHeader()->setMinimumSectionSize(1);
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 5);
    horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
    setSortingEnabled(true);
    horizontalHeader()->setSortIndicatorShown(false);
    connect(selectionModel(), &QItemSelectionModel::selectionChanged, this, [this, order] {
        const QModelIndexList cells = selectedIndexes();
        emit row_selected(cells.isEmpty() ? std::nullopt
                                          : std::optional(order->mapToSource(cells.front()).row()));
    });
}

void LegendTable::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Escape && selectionModel()->hasSelection()) return clearSelection();
    if (event->key() != Qt::Key_S || !currentIndex().isValid()) return QTableView::keyPressEvent(event);
    const int column = currentIndex().column();
    const bool is_ascending = horizontalHeader()->sortIndicatorSection() == column &&
                              horizontalHeader()->sortIndicatorOrder() == Qt::AscendingOrder;
    sortByColumn(column, is_ascending ? Qt::DescendingOrder : Qt::AscendingOrder);
}

}  // namespace reins::ui
