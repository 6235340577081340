// The run list. A row has: check box, name and last reward; the rest of a long name; state and sparkline;
// host and notes.
#pragma once

#include <QListView>

namespace reins::app {
class RunList;
}

namespace reins::ui {

// Checking a run, with its check box or Space, does not select it.
class RunListView : public QListView {
public:
    explicit RunListView(app::RunList& runs);

protected:
    void mousePressEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override { mousePressEvent(event); }
    void mouseMoveEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void toggle_checked(const QModelIndex& row);
};

}  // namespace reins::ui
