#include "tests/bench/ledger_probe.h"

#include <QTableView>

#include "app/prompts/prompt_table.h"
#include "app/run/attached_run.h"
#include "tests/bench/timed_window.h"
#include "ui/run/run_view.h"
#include "ui/window/main_window.h"

namespace reins::bench {
namespace {

class LedgerProbe : public TimedWindow<ui::MainWindow> {
public:
    Json measure(const QString& folder, int count) {
        open(folder);
        setGeometry(40, 40, 1280, 720);
        show();
        wait_for_paint("the run", [&] { return findChild<ui::RunView*>() != nullptr; });
        stall_timer_.start(2);
        findChild<ui::RunView*>()->show_tab(ui::RunView::Prompts);
        auto* table = findChild<QTableView*>("Prompts");
        const auto* prompts = qobject_cast<app::PromptTable*>(table->model());
        const auto wait_for_row = [&](int row) {
            wait_for_paint("the prompts",
                           [&] { return !prompts->is_searching() && prompts->at(row) != nullptr; });
            return painted_;
        };
        Json results = {{"first_rows_at", wait_for_row(0)}};
        wait_for("all prompts", [&] {
            return prompts->rowCount() == count &&
                   prompts->ledger().progress.samples == run()->sample_service().summary().samples &&
                   !run()->sample_service().summary().indexing;
        });
        results["all_rows_at"] = now();
        double began = now();
        table->sortByColumn(app::PromptTable::History, Qt::DescendingOrder);
        results["sort_s"] = wait_for_row(0) - began;
        began = now();
        table->scrollToBottom();
        results["scroll_s"] = wait_for_row(count - 1) - began;
        table->selectAll();
        idle(0.3);
        return with_totals(results);
    }
};

}  // namespace

Json time_ledger(const QString& run, int prompts) {
    return LedgerProbe().measure(run, prompts);
}

}  // namespace reins::bench
