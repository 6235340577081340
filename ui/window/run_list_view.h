// The rows of the run list: tick, name and last reward, over state and sparkline, over host and notes.
#pragma once

#include <QListView>

namespace reins::app {
class RunList;
}

namespace reins::ui {

// Ticking a run, by its box or by Space, does not choose it.
class RunListView : public QListView {
public:
    explicit RunListView(app::RunList& runs);

protected:
    void mousePressEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override { mousePressEvent(event); }
    void mouseMoveEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void toggle_tick(const QModelIndex& row);
};

}  // namespace reins::ui
