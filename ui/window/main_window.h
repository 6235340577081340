// The window: the run list beside one screen at a time, with the menus and the bar of ranks.
#pragma once

#include <QMainWindow>
#include <memory>
#include <optional>

class QStackedWidget;

namespace reins::app {
class AttachedRun;
struct CurveChoices;
struct RunAddress;
class HostList;
class RunList;
class RunQueue;
}  // namespace reins::app

namespace reins::ui {

class Banner;
class NoticeOr;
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

    // As the command line does: see app::choose_opening().
    void open(const QString& target = {}, bool start = false);
    // Null while another screen is shown.
    app::AttachedRun* run() const { return run_.get(); }
    app::RunList& runs() const { return *runs_; }

protected:
    void closeEvent(QCloseEvent* event) override;

private:
    void add_file_menu();
    void add_edit_menu();
    void add_run_menu();
    void add_view_menu();
    void show_screen(QWidget* screen, const QString& title);
    void show_wait(const QString& title, const QString& advice);
    void show_first_start();
    void show_run(const app::RunAddress& address);
    void show_new_run(const app::RunAddress& address);
    void show_run_name();
    void overlay_ticked_runs();
    void ask_for_run_folder();
    // From the last checkpoint before that step, or with none the last of all.
    void fork(std::optional<int> before);
    RunEditor* show_editor();
    void copy_run();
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
    NoticeOr* first_start_;  // its notice is the window's own waiting screen
    WindowLayout* layout_ = nullptr;
    QAction* fork_action_ = nullptr;
    RunEditor* editor_ = nullptr;
    RunView* view_ = nullptr;
    std::unique_ptr<app::AttachedRun> run_;
    std::unique_ptr<app::CurveChoices> curve_choices_;
    QList<QAction*> editor_actions_;
    QList<QAction*> view_actions_;
    int screens_shown_ = 0;  // an answer that arrives after the user has moved on is dropped
};

}  // namespace reins::ui
