// Reads and drives the runs table on the home screen.
#pragma once

#include <QHeaderView>

#include "app/home/run_table_model.h"
#include "tests/ui/driven_window.h"

namespace reins::test {

// `key` is a setting, an eval metric, or a name such as "@name", "@best" or "@state". Empty if it is not
// shown.
inline QStringList table_column(const DrivenWindow& window, const QString& key) {
    const auto* model = window.findChild<app::RunTableModel*>();
    QStringList cells;
    if (window.visible("run table") == nullptr || model->column_of(key) < 0) return cells;
    for (int row = 0; row < model->rowCount(); ++row)
        cells << model->index(row, model->column_of(key)).data().toString();
    return cells;
}

[[nodiscard]] inline bool click_table_row(const DrivenWindow& window, const QString& name,
                                          Qt::KeyboardModifiers keys = {}) {
    auto* view = window.visible<QTableView>("run table");
    const auto row = static_cast<int>(table_column(window, "@name").indexOf(name));
    if (row < 0) return false;
    view->setFocus();
    QTest::mouseClick(view->viewport(), Qt::LeftButton, keys,
                      view->visualRect(view->model()->index(row, 1)).center());
    return true;
}

inline void click_table_header(const DrivenWindow& window, const QString& key) {
    QHeaderView* header = window.visible<QTableView>("run table")->horizontalHeader();
    const int column = window.findChild<app::RunTableModel*>()->column_of(key);
    QTest::mouseClick(header->viewport(), Qt::LeftButton, {},
                      {header->sectionViewportPosition(column) + 14, 8});
}

}  // namespace reins::test
