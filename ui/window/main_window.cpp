#include "ui/window/main_window.h"

#include <QApplication>
#include <QCloseEvent>
#include <QDir>
#include <QFileDialog>
#include <QFileInfo>
#include <QMessageBox>
#include <QPushButton>
#include <QScreen>
#include <QSplitter>
#include <QStatusBar>

#include "app/backend/backend_call.h"
#include "app/backend/background.h"
#include "app/checkpoints/checkpoint_list.h"
#include "app/curves/curve_view.h"
#include "app/editor/config_draft.h"
#include "app/hosts/host_list.h"
#include "app/run/attached_run.h"
#include "app/window/run_list.h"
#include "app/window/run_queue.h"
#include "app/window/startup_target.h"
#include "ui/curves/plot_export.h"
#include "ui/editor/run_editor.h"
#include "ui/home/home_page.h"
#include "ui/hosts/host_bar.h"
#include "ui/run/run_actions.h"
#include "ui/run/run_header.h"
#include "ui/run/run_view.h"
#include "ui/start/welcome_page.h"
#include "ui/theme/icon.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/notice_stack.h"
#include "ui/window/rank_bar.h"
#include "ui/window/run_sidebar.h"
#include "ui/window/window_layout.h"

namespace reins::ui {

MainWindow::MainWindow()
    : runs_(new app::RunList(this)),
      queue_(new app::RunQueue(this)),
      hosts_(new app::HostList(*runs_, *queue_, this)),
      run_actions_(new RunActions(this)),
      sidebar_(new RunSidebar(*runs_, *queue_)),
      rank_bar_(new RankBar),
      banner_(Banner::dismissable()),
      screens_(new QStackedWidget),
      curve_options_(std::make_unique<app::CurveOptions>()) {
    auto* presets = new WelcomePage;
    screens_->addWidget(welcome_ = new NoticeStack(presets));
    banner_->setProperty("inset", true);
    sidebar_->layout()->addWidget(new HostBar(*hosts_));

    QVBoxLayout* right = make_column(new QWidget, {}, 0);
    right->addWidget(banner_);
    right->addWidget(screens_, 1);
    auto* central = new QSplitter;
    central->setObjectName("sidebar");
    central->setHandleWidth(0);
    central->setChildrenCollapsible(false);
    central->addWidget(sidebar_);
    central->addWidget(right->parentWidget());
    central->setStretchFactor(1, 1);
    central->setSizes({224, 1000});
    setCentralWidget(central);
    statusBar()->setSizeGripEnabled(false);
    statusBar()->addWidget(rank_bar_, 1);
    add_menus();
    setWindowIcon(make_icon(Icon::Curve, ColorRole::Accent));
    setMinimumSize(QSize(1100, 600).boundedTo(screen()->availableSize()));
    resize(QSize(1360, 840).boundedTo(screen()->availableSize()));
    layout_ = new WindowLayout(this);
    add_home_page();
    layout_->track_splitters(this);
    screens_->setFocus();

    connect(sidebar_, &RunSidebar::new_run_requested, this, [this] { show_editor()->new_run(); });
    connect(sidebar_, &RunSidebar::home_requested, this, &MainWindow::show_home);
    connect(sidebar_, &RunSidebar::run_selected, this, &MainWindow::show_run);
    connect(sidebar_, &RunSidebar::folder_requested, this, &MainWindow::ask_for_run_folder);
    connect(sidebar_, &RunSidebar::refused, this,
            [this](const QString& message) { banner_->show_message(message); });
    connect(sidebar_, &RunSidebar::run_removed, this, [this](const app::RunAddress& address) {
        if (run_ && address == app::RunAddress{run_->host(), run_->folder()}) show_home();
    });
    connect(runs_, &app::RunList::updated, this, &MainWindow::show_run_name);
    connect(runs_, &app::RunList::checked_changed, this, &MainWindow::overlay_checked_runs);
    connect(queue_, &app::RunQueue::changed, runs_, &app::RunList::refresh);
    connect(queue_, &app::RunQueue::refused, this,
            [this](const QString& message) { banner_->show_message(message); });
    connect(hosts_, &app::HostList::refused, this, [this](const QString& message) {
        if (findChild<QDialog*>("hosts dialog") == nullptr) banner_->show_message(message);
    });
    connect(presets, &WelcomePage::start_requested, this, &MainWindow::launch);
    connect(presets, &WelcomePage::edit_requested, this,
            [this](const QString& name) { show_editor()->open(name); });
    connect(presets, &WelcomePage::form_requested, this, [this] { show_editor()->new_run(true); });
    connect(presets, &WelcomePage::import_requested, this, [this] { show_editor()->ask_to_import(); });
    show_welcome();
}

void MainWindow::add_home_page() {
    screens_->addWidget(home_ = new HomePage(*runs_, *queue_, *hosts_));
    home_->restore_columns(layout_->columns());
    connect(home_, &HomePage::columns_chosen, this,
            [this](const QVariantMap& choices) { layout_->set_columns(choices); });
    connect(home_, &HomePage::open_requested, this,
            [this](const app::RunAddress& run, const std::vector<app::RunAddress>& overlaid) {
                runs_->check_only(overlaid);
                overlaid.empty() ? show_run(run) : show_new_run(run);
                view_->show_tab(layout_->tab());  // for the focus
            });
    connect(home_, &HomePage::new_run_requested, this, [this] { show_editor()->new_run(); });
    connect(home_, &HomePage::import_requested, this, [this] { show_editor()->ask_to_import(); });
    connect(home_, &HomePage::folder_requested, this, &MainWindow::ask_for_run_folder);
    connect(home_, &HomePage::refused, this,
            [this](const QString& message) { banner_->show_message(message); });
    connect(runs_, &app::RunList::updated, this, &MainWindow::update_home);
    connect(queue_, &app::RunQueue::changed, this, &MainWindow::update_home);
}

MainWindow::~MainWindow() {
    detach();
}

void MainWindow::closeEvent(QCloseEvent* event) {
    layout_->save();
    if (editor_ == nullptr || !editor_->has_unsaved_changes()) return;
    show_editor();
    QMessageBox question(QMessageBox::NoIcon, "Reins",
                         "The form has changes that have not been saved or started.", QMessageBox::NoButton,
                         this);
    const QAbstractButton* discard = question.addButton("Discard and close", QMessageBox::DestructiveRole);
    question.setDefaultButton(question.addButton("Keep editing", QMessageBox::RejectRole));
    question.exec();
    event->setAccepted(question.clickedButton() == discard);
}

void MainWindow::open(const QString& target, bool start) {
    using Screen = app::StartupTarget::Screen;
    show_loading("Opening…", {});
    app::in_background(
        this, [target, start] { return app::choose_startup_target(target, start); },
        [this, shown = screens_shown_](const app::StartupTarget& opening) {
            if (shown != screens_shown_) return;
            switch (opening.screen) {
                case Screen::Home:
                    return show_home();
                case Screen::Run:
                    return show_run({{}, opening.target});
                case Screen::Form:
                    return show_editor()->open(opening.target);
                case Screen::Launch:
                    return launch(opening.target);
            }
        },
        [this, shown = screens_shown_](const QString& message) {
            if (shown == screens_shown_) show_home();
            banner_->show_message(message);
        });
}

void MainWindow::launch(const QString& config) {
    if (!hosts_->can_train_locally()) {
        return show_editor()->open(config, hosts_->hosts().empty()
                                               ? "Only the Reins window is installed on this machine. Add a "
                                                 "host to run on, with Ctrl+Shift+H."
                                               : "");
    }
    show_loading("Starting " + config.section('/', -1) + "…",
                 "Reins checks the models, the data and the devices first. It takes a few seconds, or "
                 "longer if the run has a first stage to train.");
    new app::BackendCall(this, {"train", config, "--detach"},
                         [this, config, shown = screens_shown_](const app::BackendReply& reply) {
                             const QString error = "The run was not started. " + reply.errors;
                             if (shown != screens_shown_) {
                                 if (reply.status != 0) banner_->show_message(error);
                             } else if (reply.status == 0) {
                                 show_new_run({{}, reply.output.section('\n', -1)});
                             } else {
                                 show_editor()->open(config, error);
                             }
                         });
}

void MainWindow::detach() {
    run_actions_->attach(nullptr);
    fork_action_->setEnabled(false);
    runs_->follow({}, std::nullopt);
    rank_bar_->show_status({});
    for (PlotExport* job : view_ != nullptr ? view_->findChildren<PlotExport*>() : QList<PlotExport*>()) {
        // Queued, since showing the next screen clears the banner.
        connect(job, &PlotExport::finished, banner_, &Banner::show_message, Qt::QueuedConnection);
        job->detach_to(this);
    }
    // An open pop-up would hand the focus back to a page that is half destroyed.
    if (QWidget* popup = QApplication::activePopupWidget();
        popup != nullptr && view_ != nullptr && view_->findChildren<QWidget*>().contains(popup))
        popup->close();
    delete std::exchange(view_, nullptr);
    run_.reset();
}

void MainWindow::show_screen(QWidget* screen, const QString& title) {
    if (screen != view_) detach();
    ++screens_shown_;
    at_home_ = false;
    screens_->setCurrentWidget(screen);
    sidebar_->show();
    table_filter_action_->setEnabled(false);
    banner_->show_message({});
    sidebar_->set_shown_run(run_ ? app::RunAddress{run_->host(), run_->folder()} : app::RunAddress());
    statusBar()->setVisible(run_ != nullptr);
    for (QAction* action : editor_actions_) action->setEnabled(screen == editor_);
    for (QAction* action : view_actions_) action->setEnabled(screen == view_);
    setWindowTitle(title.isEmpty() ? "Reins" : title + " – Reins");
}

void MainWindow::show_loading(const QString& title, const QString& advice) {
    welcome_->show_notice(title, advice);
    show_screen(welcome_, {});
}

void MainWindow::show_welcome() {
    welcome_->show_content();
    show_screen(welcome_, {});
}

void MainWindow::show_home() {
    show_loading("Reading the runs…", {});
    at_home_ = true;
    update_home();
    runs_->refresh();
}

// Does not use show_screen(), which would clear the banner.
void MainWindow::update_home() {
    if (!at_home_ || !runs_->is_loaded()) return;
    const bool has_runs = runs_->known_count() > 0 || !queue_->entries().empty();
    if (!has_runs) welcome_->show_content();
    const bool was_shown = screens_->currentWidget() == home_;
    screens_->setCurrentWidget(has_runs ? static_cast<QWidget*>(home_) : welcome_);
    if (has_runs && !was_shown) home_->setFocus();
    sidebar_->setVisible(!has_runs);
    table_filter_action_->setEnabled(has_runs);
}

void MainWindow::focus_run_filter() {
    sidebar_->isHidden() ? home_->focus_filter() : sidebar_->focus_filter();
}

RunEditor* MainWindow::show_editor() {
    if (editor_ == nullptr) {
        screens_->addWidget(editor_ = new RunEditor(*hosts_));
        connect(editor_, &RunEditor::started, this, [this](const QString& folder) {
            show_new_run({editor_->draft().host(), folder});
        });
        connect(editor_, &RunEditor::queued, queue_, &app::RunQueue::refresh);
        connect(editor_, &RunEditor::queued, runs_, &app::RunList::refresh);
        connect(editor_, &RunEditor::sweep_queued, this, [this] {
            if (screens_->currentWidget() == editor_) show_home();
        });
    }
    show_screen(editor_, "New run");
    return editor_;
}

void MainWindow::ask_for_run_folder() {
    const QString folder = QFileDialog::getExistingDirectory(this, "Open a run's folder");
    if (!folder.isEmpty()) open(folder);
}

void MainWindow::overlay_checked_runs() {
    if (!run_) return;
    std::vector<app::RunToOverlay> others;
    for (const app::ListedRun& run : runs_->checked()) {
        if (run.host != run_->host() || run.folder != run_->folder())
            others.push_back({run.host, run.folder, run.name()});
    }
    curve_options_->overlay.show(others);
}

void MainWindow::show_run_name() {
    const app::ListedRun* listed = run_ ? runs_->known({run_->host(), run_->folder()}) : nullptr;
    if (listed == nullptr) return;
    run_->set_title(listed->title);
    setWindowTitle(run_->name() + " – Reins");
    if (listed->parent)
        view_->findChild<RunHeader*>()->show_origin(*listed->parent, runs_->parent_of(*listed));
}

void MainWindow::show_new_run(const app::RunAddress& address) {
    layout_->set_tab(RunView::Curves);
    show_run(address);
}

void MainWindow::show_run(const app::RunAddress& address) {
    const QString folder = address.folder;
    detach();
    run_ = std::make_unique<app::AttachedRun>(address.host, folder);
    run_actions_->attach(run_.get());
    overlay_checked_runs();
    screens_->addWidget(view_ = new RunView(*run_, *curve_options_, run_actions_->all()));
    connect(run_.get(), &app::AttachedRun::status_changed, this, [this] {
        runs_->follow({run_->host(), run_->folder()}, run_->status());
        fork_action_->setEnabled(app::has_checkpoint(*run_) && run_->link().is_up());
        rank_bar_->show_status(run_->status().value_or(Status{}));
    });
    // Queued, since leaving the run deletes the button that emitted the signal.
    connect(view_, &RunView::copy_requested, this, &MainWindow::copy_run, Qt::QueuedConnection);
    connect(
        view_, &RunView::follow_up_requested, this,
        [this, folder, host = address.host](const app::FollowUp& next) {
            show_editor()->draft().set_host(host);
            editor_->begin(next.document, "builds on " + folder.section('/', -1));
        },
        Qt::QueuedConnection);
    connect(run_actions_, &RunActions::adjust_requested, view_, [this] { view_->adjust(); });
    connect(run_actions_, &RunActions::longer_requested, view_, &RunView::train_longer);
    connect(run_actions_, &RunActions::export_requested, view_, &RunView::export_model);
    connect(view_, &RunView::fork_requested, this, &MainWindow::fork);
    connect(view_, &RunView::fork_without_requested, this, &MainWindow::fork_without, Qt::QueuedConnection);
    connect(view_, &RunView::fork_with_weights_requested, this, &MainWindow::fork_with_weights);
    connect(
        view_->findChild<RunHeader*>(), &RunHeader::parent_requested, this,
        [this, host = address.host](const QString& parent) {
            show_run({host, parent});
        },
        Qt::QueuedConnection);
    view_->restore_tab(layout_->tab());
    connect(view_, &RunView::tab_shown, this, [this](int tab) { layout_->set_tab(tab); });
    layout_->track_splitters(view_);
    show_screen(view_, run_->name());
    show_run_name();
    if (runs_->known(address) == nullptr) runs_->refresh_host(address.host);
}

}  // namespace reins::ui
