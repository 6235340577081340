#include "ui/inspect/inspect_window.h"

#include <QComboBox>
#include <QHeaderView>
#include <QScreen>
#include <QShortcut>
#include <QTableView>

#include "app/backend/backend_call.h"
#include "app/run/attached_run.h"
#include "app/widgets/cell_table.h"
#include "app/widgets/formatting.h"
#include "schema/run/run_summary.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/elided_label.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {

InspectWindow::InspectWindow(const QString& title, const QString& purpose, QWidget* owner)
    : QWidget(owner, Qt::Dialog), column_(make_column(this, {kPageMargin, 14, kPageMargin, 16}, 10)) {
    setObjectName(title);
    setWindowTitle(title + " – Reins");
    setAttribute(Qt::WA_DeleteOnClose);
    auto* description = new ElidedLabel;
    description->set_text(purpose);
    QHBoxLayout* heading = make_row(nullptr, {}, kGap);
    heading->addWidget(make_label(title, "title"));
    heading->addWidget(description, 1, Qt::AlignVCenter);
    column_->addLayout(heading);
    connect(new QShortcut(Qt::Key_Escape, this), &QShortcut::activated, this, &QWidget::close);
}

void InspectWindow::present(QWidget* focus) {
    chain_tab_order(column_, focus);
    resize(QSize(1160, 660).boundedTo(screen()->availableSize()));
    show();
    activateWindow();
    focus->setFocus();
}

void InspectWindow::add_other_runs(const app::AttachedRun& run, QComboBox* combo, const QString& prefix) {
    combo->setMaximumWidth(360);
    new app::BackendCall(run.host(), this, {"list", "--json"},
                         [combo, prefix, own = run.folder()](const app::BackendReply& reply) {
                             const auto runs = reply.read<std::vector<RunSummary>>();
                             if (!runs)
                                 return combo->setToolTip(plain_tooltip("The other runs cannot be listed. " +
                                                                        reply.why_unreadable()));
                             const int index = combo->count();
                             for (const RunSummary& each : *runs) {
                                 const QString folder = app::qt(each.folder);
                                 if (folder.isEmpty() || folder == own) continue;
                                 const QString title = app::qt(each.label.title);
                                 const QString name =
                                     app::one_line(title.isEmpty() ? folder.section('/', -1) : title);
                                 combo->insertItem(index, prefix + name, folder);
                                 combo->setItemData(index, name, kRunNameRole);
                                 combo->setItemData(index, plain_tooltip(folder), Qt::ToolTipRole);
                             }
                         });
}

QTableView* InspectWindow::make_cell_view(const QString& name, app::CellTable* model,
                                          const QList<int>& widths) {
    QTableView* view = make_table(name, model);
    view->setMinimumHeight(90);
    for (int column = 0; column < widths.size(); ++column) {
        if (widths[column] > 0) {
            view->horizontalHeader()->resizeSection(column, widths[column]);
        } else {
            view->horizontalHeader()->setSectionResizeMode(column, QHeaderView::Stretch);
        }
    }
    return view;
}

}  // namespace reins::ui
