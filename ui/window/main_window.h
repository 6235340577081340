// The main window: the runs table, or the run list beside another screen, with the menus and the rank bar.
#pragma once

#include <QMainWindow>
#include <QMap>
#include <memory>
#include <optional>

class QStackedWidget;

namespace reins::app {
class AttachedRun;
struct CurveOptions;
struct RunAddress;
class HostList;
class RunList;
class RunQueue;
}  // namespace reins::app

namespace reins::ui {

class Banner;
class HomePage;
class NoticeStack;
class RankBar;
class RunActions;
class RunEditor;
class RunSidebar;
class RunView;
class WindowLayout;

class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    MainWindow();
    ~MainWindow() override;

    // Opens a command-line target: see app::choose_startup_target().
    void open(const QString& target = {}, bool start = false);
    // Null while no run is shown.
    app::AttachedRun* run() const { return run_.get(); }
    app::RunList& runs() const { return *runs_; }

protected:
    void closeEvent(QCloseEvent* event) override;

private:
    // main_window_menus.cpp
    void add_menus();
    void add_file_menu();
    void add_edit_menu();
    void add_run_menu();
    void add_view_menu();

    // main_window_forks.cpp
    // Forks from the last checkpoint before step `before`, or from the latest checkpoint if it is empty.
    void fork(std::optional<int> before) { open_fork(before, {}, {}); }
    // Without an earlier checkpoint, this starts again with the run's settings.
    void fork_without(const QList<qint64>& rows, std::optional<int> before);
    void fork_with_weights(const QMap<QString, double>& weights) { open_fork(std::nullopt, {}, weights); }
    void open_fork(std::optional<int> before, const QList<qint64>& without,
                   const QMap<QString, double>& weights);
    void copy_run();
    void copy_run_without(const QList<qint64>& rows);

    void show_screen(QWidget* screen, const QString& title);
    void show_loading(const QString& title, const QString& advice);
    void show_welcome();
    void add_home_page();
    // The runs table, or the first-start page for as long as there are no runs.
    void show_home();
    void update_home();
    void show_run(const app::RunAddress& address);
    void show_new_run(const app::RunAddress& address);
    void show_run_name();
    void focus_run_filter();
    void overlay_checked_runs();
    void ask_for_run_folder();
    RunEditor* show_editor();
    void launch(const QString& config);
    void detach();

    app::RunList* runs_;
    app::RunQueue* queue_;
    app::HostList* hosts_;
    RunActions* run_actions_;
    RunSidebar* sidebar_;
    RankBar* rank_bar_;
    Banner* banner_;
    QStackedWidget* screens_;
    NoticeStack* welcome_;  // its notice is also the window's loading screen
    HomePage* home_ = nullptr;
    WindowLayout* layout_ = nullptr;
    QAction* fork_action_ = nullptr;
    RunEditor* editor_ = nullptr;
    RunView* view_ = nullptr;
    std::unique_ptr<app::AttachedRun> run_;
    std::unique_ptr<app::CurveOptions> curve_options_;
    QList<QAction*> editor_actions_;
    QList<QAction*> view_actions_;
    QAction* table_filter_action_ = nullptr;
    bool at_home_ = false;
    int screens_shown_ = 0;  // used to drop a reply that arrives after the user has changed screens
};

}  // namespace reins::ui
