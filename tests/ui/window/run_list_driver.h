// Reads and drives the run list in the sidebar.
#pragma once

#include <QAbstractItemModel>
#include <QApplication>
#include <QListView>

#include "tests/ui/driven_window.h"

namespace reins::test {

inline QStringList listed_runs(const DrivenWindow& window) {
    QStringList all;
    const QAbstractItemModel* model = window.visible<QListView>("runs")->model();
    for (int row = 0; row < model->rowCount(); ++row) all << model->index(row, 0).data().toString();
    return all;
}

// A dialog leaves no window active on the offscreen platform.
inline bool press_in_list(DrivenWindow& window, Qt::Key key) {
    if (!activate(&window)) return false;
    window.press(Qt::Key_L);
    QTest::keyClick(QApplication::focusWidget(), key);
    return true;
}

}  // namespace reins::test
