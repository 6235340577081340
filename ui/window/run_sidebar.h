// The list of runs at the window's left, between the New run button and the queue.
#pragma once

#include <QFrame>

class QListView;

namespace reins::app {
class RunList;
class RunQueue;
}  // namespace reins::app

namespace reins::ui {

class RunSidebar : public QFrame {
    Q_OBJECT

public:
    RunSidebar(app::RunList& runs, app::RunQueue& queue);

    // Marks the run that the window shows, or with an empty folder none. It need not be listed yet.
    void mark_shown(const QString& folder);

signals:
    void new_run_wanted();
    void run_chosen(const QString& folder);

private:
    app::RunList& runs_;
    QListView* list_;
    QString shown_;
};

}  // namespace reins::ui
