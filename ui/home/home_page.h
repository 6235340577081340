// The home screen: the runs table, above a comparison of the selected runs or groups.
#pragma once

#include <QVariantMap>
#include <QWidget>
#include <vector>

#include "app/window/listed_run.h"

class QLabel;

namespace reins::app {
class HostList;
class RunList;
class RunQueue;
class RunTableModel;
}  // namespace reins::app

namespace reins::ui {

class Banner;
class ComparePanel;
class ElidedLabel;
class NoticeStack;
class RunTableActions;
class RunTableBar;
class RunTableView;

class HomePage : public QWidget {
    Q_OBJECT

public:
    HomePage(app::RunList& runs, app::RunQueue& queue, app::HostList& hosts);

    // Whether each column that the user has shown or hidden is shown, by key.
    void restore_columns(const QVariantMap& choices);
    void focus_filter();

signals:
    void open_requested(const reins::app::RunAddress& run,
                        const std::vector<reins::app::RunAddress>& overlaid);
    void new_run_requested();
    void import_requested();
    void folder_requested();
    void columns_chosen(const QVariantMap& choices);
    void refused(const QString& message);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QLayout* make_header();
    void show_counts();
    void show_comparison();
    void show_host_problems();

    app::RunQueue& queue_;
    app::HostList& hosts_;
    app::RunTableModel* model_;
    RunTableView* view_;
    RunTableActions* actions_;
    RunTableBar* bar_ = nullptr;
    ElidedLabel* summary_;
    Banner* host_problems_;
    NoticeStack* table_or_notice_;
    QLabel* compared_;
    ComparePanel* panel_;
    QStringList compared_runs_;  // identifies what the panel shows
};

}  // namespace reins::ui
