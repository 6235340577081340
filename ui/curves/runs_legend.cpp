#include "ui/curves/runs_legend.h"

#include <QHeaderView>
#include <QPainter>
#include <QScrollBar>
#include <QStyledItemDelegate>
#include <QTableView>
#include <algorithm>

#include "app/curves/curve_view.h"
#include "app/curves/run_comparison.h"
#include "app/widgets/formatting.h"
#include "ui/curves/line_style.h"
#include "ui/theme/theme.h"
#include "ui/widgets/basics.h"

namespace reins::ui {
namespace {

constexpr int kSwatchWidth = 32;

class RunSwatchDelegate : public QStyledItemDelegate {
public:
    explicit RunSwatchDelegate(app::RunComparison* runs) : QStyledItemDelegate(runs), runs_(*runs) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        QStyledItemDelegate::paint(painter, option, index);
        paint_swatch(*painter, QPointF(option.rect.left() + 20, QRectF(option.rect).center().y()),
                     run_style(runs_.style_index(index.row())));
    }

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
        QStyledItemDelegate::initStyleOption(option, index);
        option->features |= QStyleOptionViewItem::HasDecoration;
        option->decorationSize = {kSwatchWidth - 6, 12};
        if (index.row() == 0) option->font.setWeight(QFont::DemiBold);
    }

private:
    const app::RunComparison& runs_;
};

}  // namespace

RunsLegend::RunsLegend(app::CurveView& view)
    : view_(view),
      runs_(new app::RunComparison(view, this)),
      summary_(make_label({}, "note")),
      table_(make_table("Overlaid runs", runs_)) {
    table_->setItemDelegateForColumn(0, new RunSwatchDelegate(runs_));
    table_->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    table_->setTextElideMode(Qt::ElideMiddle);
    table_->horizontalHeader()->setStretchLastSection(true);
    summary_->setMinimumWidth(1);
    QVBoxLayout* column = make_column(this, {}, 4);
    column->addWidget(table_);
    column->addWidget(summary_);
    connect(runs_, &QAbstractItemModel::modelReset, this, &RunsLegend::fit_to_runs);
    connect(
        table_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
        [this](const QItemSelection& selection) {
            view_.highlight(selection.isEmpty() ? std::nullopt : runs_->style_index(selection.front().top()));
        });
    fit_to_runs();
}

void RunsLegend::fit_to_runs() {
    constexpr int max_rows = 6;
    const int rows = runs_->rowCount();
    view_.highlight(std::nullopt);
    if (rows == 0) return hide();
    const qsizetype differing = runs_->differing_keys().size();
    summary_->setText(app::counted(rows, "run") +
                      (differing == 0 ? " with the same settings."
                                      : " that differ in " + app::counted(differing, "setting") + '.') +
                      " Select a run to highlight its line. Uncheck it in the run list to remove it.");
    const QFontMetrics metrics(scaled_font(1, QFont::DemiBold));
    for (int column = 0; column < runs_->columnCount(); ++column) {
        int widest = column == 0 ? 150 : 56;
        for (int row = 0; row < rows; ++row)
            widest = std::max(
                widest, metrics.horizontalAdvance(runs_->index(row, column).data().toString().left(40)));
        const int title =
            metrics.horizontalAdvance(runs_->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString());
        table_->setColumnWidth(
            column, std::max(std::min(widest, 220), title) + 22 + (column == 0 ? kSwatchWidth : 0));
    }
    table_->setFixedHeight(table_->horizontalHeader()->sizeHint().height() + 20 +
                           std::min(rows, max_rows) * table_->verticalHeader()->defaultSectionSize());
    if (parentWidget() != nullptr) show();  // without a parent it would open as a window
}

}  // namespace reins::ui
