// What can be done with the rows of the runs table. Each action is enabled only where it applies.
#pragma once

#include <QObject>
#include <functional>
#include <vector>

#include "app/compare/run_group.h"
#include "app/window/listed_run.h"

class QAction;

namespace reins::app {
class RunList;
class RunQueue;
class RunTableModel;
}  // namespace reins::app

namespace reins::ui {

class RunListActions;
class RunTableView;

class RunTableActions : public QObject {
    Q_OBJECT

public:
    // Adds the actions to the table's context menu.
    RunTableActions(app::RunList& runs, app::RunQueue& queue, const app::RunTableModel& model,
                    RunTableView& view);

    // The selected runs and groups, or with no selection every row. A selected group stands for its members.
    std::vector<app::RunGroup> chosen_groups() const;

    QAction* overlay;
    QAction* report;
    QAction* tag;
    QAction* download;
    QAction* unqueue;

signals:
    // Asks to show `run`, with `overlaid` plotted on its curves.
    void open_requested(const reins::app::RunAddress& run,
                        const std::vector<reins::app::RunAddress>& overlaid);
    void refused(const QString& message);

private:
    QAction* add(const char* name, const char* title, const char* keys,
                 const std::function<void()>& callback);
    std::vector<app::RunAddress> chosen_runs() const;
    // Null unless exactly one run is selected.
    const app::ListedRun* single_run() const;
    void open_current();
    void open_together(const std::vector<app::RunAddress>& runs);
    void enable_actions();

    app::RunList& runs_;
    const app::RunTableModel& model_;
    RunTableView& view_;
    RunListActions* list_actions_;
    QAction* open_;
    QAction* overlay_sweep_;
    QAction* label_;
    QAction* forget_;
    QAction* trash_;
};

}  // namespace reins::ui
