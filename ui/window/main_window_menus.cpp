// The main window's menu bar, with the shortcuts of its actions.
#include <QActionGroup>
#include <QMenuBar>

#include "app/editor/config_draft.h"
#include "ui/curves/curves_page.h"
#include "ui/editor/draft_pane.h"
#include "ui/editor/run_editor.h"
#include "ui/home/home_page.h"
#include "ui/hosts/hosts_dialog.h"
#include "ui/inspect/inspect_menu.h"
#include "ui/preflight/preflight_panel.h"
#include "ui/run/run_actions.h"
#include "ui/run/run_view.h"
#include "ui/start/manual_window.h"
#include "ui/theme/theme.h"
#include "ui/window/main_window.h"
#include "ui/window/run_sidebar.h"

namespace reins::ui {

void MainWindow::add_menus() {
    add_file_menu();
    add_edit_menu();
    add_run_menu();
    fill_inspect_menu(menuBar()->addMenu("&Inspect"), *run_actions_, [this] {
        return InspectedRun{*run_, *view_};
    });
    add_view_menu();
    menuBar()->addMenu("&Help")->addAction("&Manual", QKeySequence("F1"), this,
                                           [this] { show_manual(this); });
}

void MainWindow::add_file_menu() {
    QMenu* menu = menuBar()->addMenu("&File");
    menu->addAction("&New run", QKeySequence("Ctrl+N"), this, [this] { show_editor()->new_run(); });
    menu->addAction("&Presets", QKeySequence("Ctrl+Shift+N"), this, &MainWindow::show_welcome);
    menu->addAction("&Open a configuration…", QKeySequence("Ctrl+O"), this,
                    [this] { show_editor()->ask_to_open(); });
    menu->addAction("&Import from TRL, trlX or Accelerate…", QKeySequence("Ctrl+I"), this,
                    [this] { show_editor()->ask_to_import(); });
    menu->addAction("Open a &run…", QKeySequence("Ctrl+Shift+O"), this, &MainWindow::ask_for_run_folder);
    menu->addAction("&Hosts…", QKeySequence("Ctrl+Shift+H"), this,
                    [this] { (new HostsDialog(*hosts_, this))->open(); });
    menu->addSeparator();
    editor_actions_ << menu->addAction("&Save the configuration…", QKeySequence("Ctrl+S"), this,
                                       [this] { editor_->ask_to_save(); });
    editor_actions_ << menu->addAction("&Full check", QKeySequence("F5"), this,
                                       [this] { editor_->run_full_check(); });
    editor_actions_ << menu->addAction("&Dry run", QKeySequence("F6"), this, [this] { editor_->dry_run(); });
    editor_actions_ << menu->addAction("&Queue", this, [this] { editor_->queue(); });
    editor_actions_.back()->setShortcuts(
        {QKeySequence("Ctrl+Shift+Return"), QKeySequence("Ctrl+Shift+Enter")});
    editor_actions_ << menu->addAction("S&tart the run", this, [this] { editor_->start(); });
    editor_actions_.back()->setShortcuts({QKeySequence("Ctrl+Return"), QKeySequence("Ctrl+Enter")});
    menu->addSeparator();
    menu->addAction("&Close (runs keep training)", QKeySequence("Ctrl+Q"), this, &QWidget::close);
}

void MainWindow::add_edit_menu() {
    QMenu* menu = menuBar()->addMenu("&Edit");
    const auto add = [this, menu](const char* title, const char* keys,
                                  const std::function<void()>& callback) {
        editor_actions_ << menu->addAction(title, this, callback);
        editor_actions_.back()->setShortcuts(QKeySequence::listFromString(keys));
    };
    add("&Undo", "Ctrl+Z", [this] { editor_->draft().undo(); });
    add("&Redo", "Ctrl+Shift+Z; Ctrl+Y", [this] { editor_->draft().redo(); });
    menu->addSeparator();
    add("Reset this setting to its &default", "Ctrl+R", [this] { editor_->pane().reset_field(); });
    add("S&weep this setting", "Ctrl+M", [this] { editor_->pane().sweep_field(); });
    add("Sweep se&veral settings…", "Ctrl+Shift+M", [this] { editor_->ask_for_sweep(); });
    menu->addSeparator();
    add("&Search the settings", "Ctrl+F", [this] { editor_->pane().search(); });
    add("&Changed settings only", "Ctrl+Shift+F", [this] { editor_->pane().toggle_changed_only(); });
    add("Form or &JSON", "Ctrl+J", [this] { editor_->pane().toggle_json(); });
    menu->addSeparator();
    using Page = PreflightPanel::Page;
    add("Show the &plan", "Ctrl+1", [this] { editor_->panel().go_to_page(Page::Plan); });
    add("Show the &first rows", "Ctrl+2", [this] { editor_->panel().go_to_page(Page::Data); });
    add("&Try the rewards", "Ctrl+3", [this] { editor_->panel().go_to_page(Page::Rewards); });
}

void MainWindow::add_run_menu() {
    QMenu* menu = menuBar()->addMenu("&Run");
    menu->addActions(run_actions_->all());
    menu->addSeparator();
    fork_action_ = menu->addAction("&Fork…", QKeySequence("Ctrl+Shift+K"), this, [this] {
        auto* curves = view_->findChild<CurvesPage*>();
        curves->pinned_step() ? curves->fork_at(curves->chosen_step()) : fork(std::nullopt);
    });
    fork_action_->setObjectName("fork");
    fork_action_->setEnabled(false);
    menu->addActions(run_actions_->model_actions());
    menu->addSeparator();
    menu->addActions(sidebar_->run_actions());
}

void MainWindow::add_view_menu() {
    QMenu* menu = menuBar()->addMenu("&View");
    menu->addAction("All r&uns", QKeySequence("Alt+Home"), this, &MainWindow::show_home)
        ->setObjectName("go home");
    table_filter_action_ =
        addAction("Filter the table", QKeySequence("Ctrl+F"), this, &MainWindow::focus_run_filter);
    menu->addSeparator();
    for (int tab = 0; tab < static_cast<int>(RunView::kTabTitles.size()); ++tab) {
        view_actions_ << menu->addAction(RunView::kTabTitles.at(tab),
                                         QKeySequence(QString("Ctrl+%1").arg(tab + 1)), this,
                                         [this, tab] { view_->show_tab(tab); });
    }
    view_actions_ << menu->addAction("&Search the samples", QKeySequence("Ctrl+F"), this,
                                     [this] { view_->find_samples(); });
    view_actions_ << menu->addAction("Rising &phrases", QKeySequence("Ctrl+Shift+P"), this,
                                     [this] { view_->show_rising_phrases(); });
    view_actions_ << menu->addAction("&Alerts", QKeySequence("Ctrl+Shift+A"), this,
                                     [this] { view_->list_alerts(); });
    menu->addAction("Go to the run &list", QKeySequence("Ctrl+L"), this,
                    [this] { sidebar_->isHidden() ? home_->setFocus() : sidebar_->setFocus(); });
    menu->addAction("Filter the &runs", QKeySequence("Ctrl+Shift+L"), this, &MainWindow::focus_run_filter);
    menu->addSeparator();
    auto* themes = new QActionGroup(this);
    for (const auto& [title, mode] : {std::pair{"S&ystem theme", Theme::Mode::System},
                                      {"L&ight theme", Theme::Mode::Light},
                                      {"&Dark theme", Theme::Mode::Dark}}) {
        QAction* action =
            menu->addAction(title, this, [chosen = mode] { Theme::instance().set_mode(chosen); });
        action->setCheckable(true);
        action->setChecked(Theme::instance().mode() == mode);
        themes->addAction(action);
    }
}

}  // namespace reins::ui
