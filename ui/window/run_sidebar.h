// The list of runs at the window's left, between the New run button and the queue.
#pragma once

#include <QFrame>
#include <functional>

#include "app/window/run_list.h"

class QLabel;
class QLineEdit;
class QListView;
class QPushButton;

namespace reins::app {
class RunQueue;
}

namespace reins::ui {

class RunKeeping;

class RunSidebar : public QFrame {
    Q_OBJECT

public:
    RunSidebar(app::RunList& runs, app::RunQueue& queue);

    // Marks the run that the window shows, or with an empty folder none. It need not be listed yet.
    void mark_shown(const app::RunAddress& address);
    void focus_filter();
    // For the menu bar. They act on the run that is shown.
    const QList<QAction*>& run_actions() const { return actions_; }

signals:
    void new_run_wanted();
    void folder_wanted();
    void run_chosen(const reins::app::RunAddress& address);
    void run_removed(const reins::app::RunAddress& address);
    void refused(const QString& message);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    // Null while there is no such run.
    using Subject = std::function<const app::ListedRun*()>;

    QList<QAction*> make_actions(QObject* owner, const Subject& subject);
    void offer_actions(const QPoint& place);
    void show_counts();

    app::RunList& runs_;
    RunKeeping* keeping_;
    QLineEdit* filter_;
    QListView* list_;
    QLabel* title_;
    QLabel* reward_title_;
    QLabel* empty_;
    QPushButton* untick_;
    QList<QAction*> actions_;
    app::RunAddress shown_;
};

}  // namespace reins::ui
