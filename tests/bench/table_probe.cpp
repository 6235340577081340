#include "tests/bench/table_probe.h"

#include <QComboBox>
#include <QHeaderView>
#include <QLineEdit>
#include <QTableView>

#include "app/home/run_table_model.h"
#include "tests/bench/timed_window.h"
#include "ui/window/main_window.h"

namespace reins::bench {
namespace {

class TableProbe : public TimedWindow<ui::MainWindow> {
public:
    Json measure(int runs) {
        open();
        setGeometry(40, 40, 1280, 720);
        QCursor::setPos(0, 0);
        show();
        stall_timer_.start(2);
        auto* view = findChild<QTableView*>("run table");
        const auto* model = findChild<app::RunTableModel*>();
        wait_for_paint("the table", [&] { return view->isVisible() && model->table().matching == runs; });
        Json results = {{"table_at", painted_}, {"rows", model->rowCount()}};
        idle(3);

        emit view->horizontalHeader()->sectionClicked(model->column_of("eval/reward/mean"));
        idle(1);
        view->scrollToBottom();
        view->selectAll();
        idle(0.1);
        view->clearSelection();
        auto* filter = findChild<QLineEdit*>("table filter");
        const double began = now();
        filter->setText("lr=0.001");
        wait_for_paint("the matches", [&] { return model->table().matching < runs; });
        results["filter_s"] = painted_ - began;
        results["matches"] = model->table().matching;
        filter->clear();
        idle(1);
        auto* grouping = findChild<QComboBox*>("group by");
        grouping->setCurrentIndex(grouping->findData("optimizer.lr"));
        wait_for_paint("the groups", [&] { return model->rowCount() < runs / 2; });
        idle(3);
        return with_totals(results);
    }
};

}  // namespace

Json time_table(int runs) {
    return TableProbe().measure(runs);
}

}  // namespace reins::bench
