#include "ui/compare/runs_legend.h"

#include <QHeaderView>
#include <algorithm>

#include "app/curves/curve_view.h"
#include "app/curves/run_comparison.h"
#include "app/widgets/formatting.h"
#include "ui/compare/legend_table.h"
#include "ui/theme/theme.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

RunsLegend::RunsLegend(app::CurveView& view)
    : view_(view),
      runs_(new app::RunComparison(view, this)),
      summary_(make_label({}, "note")),
      table_(new LegendTable("Overlaid runs", runs_,
                             [this](int row) { return run_style(runs_->style_index(row)); })) {
    table_->horizontalHeader()->setStretchLastSection(true);
    summary_->setMinimumWidth(1);
    QVBoxLayout* column = make_column(this, {}, 4);
    column->addWidget(table_);
    column->addWidget(summary_);
    connect(runs_, &QAbstractItemModel::modelReset, this, &RunsLegend::fit_to_runs);
    connect(table_, &LegendTable::row_selected, this, [this](std::optional<int> row) {
        view_.highlight(row ? runs_->style_index(*row) : std::nullopt);
    });
    fit_to_runs();
}

void RunsLegend::fit_to_runs() {
    constexpr int max_rows = 16;
    const int rows = runs_->rowCount();
    view_.highlight(std::nullopt);
    if (rows == 0) return hide();
    const qsizetype differing = runs_->differing_keys().size();
    summary_->setText(app::counted(rows, "run") +
                      (differing == 0 ? " with the same settings."
                                      : " that differ in " + app::counted(differing, "setting") + '.') +
                      " Select a run to highlight its line. Click a column, or press S, to sort.");
    const QFontMetrics metrics(scaled_font(1, QFont::DemiBold));
    for (int column = 0; column < runs_->columnCount(); ++column) {
        // The first metric is usually an eval metric, whose cells also name a step.
        int widest = column < 2 ? 125 : 56;
        for (int row = 0; row < rows; ++row)
            widest = std::max(
                widest, metrics.horizontalAdvance(runs_->index(row, column).data().toString().left(50)));
        const int title =
            metrics.horizontalAdvance(runs_->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString());
        table_->setColumnWidth(column, std::max(std::min(widest, 260), title + 14) + 22 +
                                           (column == 0 ? LegendTable::kSwatchWidth : 0));
    }
    table_->setFixedHeight(table_->horizontalHeader()->sizeHint().height() + 20 +
                           std::min(rows, max_rows) * table_->verticalHeader()->defaultSectionSize());
    if (parentWidget() != nullptr) show();  // without a parent it would open as a window
}

}  // namespace reins::ui
