// Opens and reads the windows of the Inspect menu.
#pragma once

#include <QAction>
#include <QKeySequence>
#include <QTableView>
#include <sstream>

#include "tests/app/written_run.h"
#include "tests/ui/driven_window.h"
#include "ui/tokens/long_text.h"

namespace reins::test {

inline std::vector<Json> rows_in(const fs::path& file) {
    std::vector<Json> rows;
    std::istringstream lines(fs::exists(file) ? read_file(file) : "");
    for (std::string line; std::getline(lines, line);) rows.push_back(Json::parse(line));
    return rows;
}

// Opens a window of the Inspect menu. Null if it does not come.
inline QWidget* inspect(DrivenWindow& window, const char* keys, const QString& title) {
    const auto is_offered = [&] {
        return window.run() != nullptr && !window.run()->is_loading() &&
               std::ranges::any_of(window.findChildren<QAction*>(), [&](const QAction* action) {
                   return action->shortcut() == QKeySequence(keys) && action->isEnabled();
               });
    };
    if (!activate(&window) || !QTest::qWaitFor(is_offered, kTimeoutMs)) return nullptr;
    QTest::keySequence(&window, QKeySequence(keys));
    // A window that runs the user's code first checks for trust.
    if (!QTest::qWaitFor([&] { return window.visible(title) != nullptr; }, kTimeoutMs)) return nullptr;
    QWidget* opened = window.visible(title);
    return activate(opened) ? opened : nullptr;
}

inline QString text_in(const DrivenWindow& window, const QString& name) {
    const auto* view = window.visible<ui::LongText>(name);
    return view != nullptr ? view->text() : "not shown";
}

inline QString cells_of(const QTableView* table) {
    QStringList rows;
    for (int row = 0; table != nullptr && row < table->model()->rowCount(); ++row) {
        QStringList cells;
        for (int column = 0; column < table->model()->columnCount(); ++column) {
            if (!table->isColumnHidden(column)) cells << table->model()->index(row, column).data().toString();
        }
        rows << cells.join('|');
    }
    return rows.join('\n');
}

inline void add_eval_sample(const WrittenRun& run, int step, int row, const std::string& prompt,
                            const std::string& response, double reward) {
    run.add({.id = "eval-" + std::to_string(step) + "-" + std::to_string(row),
             .step = step,
             .split = "eval",
             .row = row,
             .group = row,
             .prompt = prompt,
             .response = response,
             .finish = "end",
             .reward = reward});
}

}  // namespace reins::test
