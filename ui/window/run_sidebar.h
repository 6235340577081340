// The sidebar: the All runs and New run buttons, the run list and the queue.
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

class RunListActions;

class RunSidebar : public QFrame {
    Q_OBJECT

public:
    RunSidebar(app::RunList& runs, app::RunQueue& queue);

    // Highlights the run that the window shows, even if it is not listed yet. An empty folder clears the
    // highlight.
    void set_shown_run(const app::RunAddress& address);
    void focus_filter();
    // Actions for the menu bar. They apply to the shown run.
    const QList<QAction*>& run_actions() const { return actions_; }

signals:
    void home_requested();
    void new_run_requested();
    void folder_requested();
    void run_selected(const reins::app::RunAddress& address);
    void run_removed(const reins::app::RunAddress& address);
    void refused(const QString& message);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    // Returns the run that an action applies to, or null if there is none.
    using RunGetter = std::function<const app::ListedRun*()>;

    QList<QAction*> make_actions(QObject* owner, const RunGetter& get_run);
    void show_context_menu(const QPoint& position);
    void show_counts();

    app::RunList& runs_;
    RunListActions* list_actions_;
    QLineEdit* filter_;
    QListView* list_;
    QLabel* title_;
    QLabel* reward_title_;
    QLabel* empty_;
    QPushButton* uncheck_;
    QList<QAction*> actions_;
    app::RunAddress shown_;
};

}  // namespace reins::ui
