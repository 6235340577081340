// The queued runs, below the run list. Hidden while the queue is empty.
#pragma once

#include <QWidget>

class QLabel;
class QScrollArea;
class QVBoxLayout;

namespace reins::app {
struct QueuedRun;
class RunQueue;
}  // namespace reins::app

namespace reins::ui {

class QueueList : public QWidget {
public:
    explicit QueueList(app::RunQueue& queue);

private:
    void show_entries();
    QWidget* make_entry(const app::QueuedRun& run);

    app::RunQueue& queue_;
    QLabel* count_;
    QVBoxLayout* entries_;
    QScrollArea* scroll_area_;
};

}  // namespace reins::ui
