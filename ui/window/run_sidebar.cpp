#include "ui/window/run_sidebar.h"

#include <QKeyEvent>
#include <QLineEdit>
#include <QMenu>
#include <QScrollBar>
#include <QToolButton>
#include <algorithm>

#include "app/widgets/formatting.h"
#include "ui/theme/icon.h"
#include "ui/widgets/basics.h"
#include "ui/window/queue_list.h"
#include "ui/window/run_list_actions.h"
#include "ui/window/run_list_view.h"

namespace reins::ui {
namespace {

enum ListAction { kSweepAction, kLabelAction, kTagAction, kForgetAction, kTrashAction };

void enable_list_actions(const QList<QAction*>& actions, const app::ListedRun* run) {
    actions[kSweepAction]->setEnabled(run != nullptr && !run->sweep.isEmpty());
    actions[kLabelAction]->setEnabled(run != nullptr);
    actions[kTagAction]->setEnabled(run != nullptr);
    actions[kForgetAction]->setEnabled(run != nullptr && run->elsewhere);
    actions[kTrashAction]->setEnabled(run != nullptr);
}

}  // namespace

RunSidebar::RunSidebar(app::RunList& runs, app::RunQueue& queue)
    : runs_(runs),
      list_actions_(new RunListActions(runs, this)),
      filter_(new QLineEdit),
      list_(new RunListView(runs)),
      title_(make_label({}, "note")),
      reward_title_(make_label("Reward", "note")),
      empty_(make_paragraph({}, "note")),
      uncheck_(make_button({}, "quiet")),
      actions_(make_actions(this, [this] { return runs_.known(shown_); })) {
    setProperty("role", "sidebar");
    setMinimumWidth(208);
    setMaximumWidth(440);
    setFocusProxy(list_);
    QPushButton* home = make_button("All runs");
    home->setObjectName("all runs");
    home->setIcon(make_icon(Icon::Table));
    home->setToolTip("The table of all runs (Alt+Home)");
    QPushButton* new_run = make_button("New run");
    new_run->setObjectName("new run");
    new_run->setIcon(make_icon(Icon::Plus));
    new_run->setToolTip("Ctrl+N");
    QToolButton* open =
        make_tool_button("open a run", make_icon(Icon::Folder), "Open a run's folder (Ctrl+Shift+O)");
    open->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Minimum);
    filter_->setObjectName("run filter");
    filter_->setAccessibleName("Filter the runs");
    filter_->setPlaceholderText("Filter");
    filter_->setToolTip("By name, notes, tag, state or host, or as lr=0.001 (Ctrl+Shift+L)");
    filter_->addAction(make_icon(Icon::Search, ColorRole::Muted), QLineEdit::LeadingPosition);
    empty_->setContentsMargins(10, 4, 10, 0);
    uncheck_->setObjectName("untick runs");
    list_->setContextMenuPolicy(Qt::CustomContextMenu);
    actions_[kLabelAction]->setShortcut(QKeySequence("F2"));

    QHBoxLayout* buttons = make_row(nullptr, {0, 0, 0, 4}, 6);
    buttons->addWidget(new_run, 1);
    buttons->addWidget(open);
    QHBoxLayout* titles = make_row(nullptr, {10, 6, 10, 0});
    titles->addWidget(title_, 1);
    titles->addWidget(reward_title_);
    QVBoxLayout* column = make_column(this, {10, 14, 10, 8}, 4);
    column->addWidget(home);
    column->addLayout(buttons);
    column->addWidget(filter_);
    column->addLayout(titles);
    column->addWidget(empty_);
    column->addWidget(list_, 1);
    column->addWidget(uncheck_);
    column->addWidget(new QueueList(queue));

    connect(home, &QPushButton::clicked, this, &RunSidebar::home_requested);
    connect(new_run, &QPushButton::clicked, this, &RunSidebar::new_run_requested);
    connect(open, &QToolButton::clicked, this, &RunSidebar::folder_requested);
    connect(filter_, &QLineEdit::textChanged, this, [this](const QString& text) {
        runs_.set_filter(text);
        show_counts();
    });
    connect(uncheck_, &QPushButton::clicked, this, [this] { runs_.check_only({}); });
    connect(list_, &QWidget::customContextMenuRequested, this, &RunSidebar::show_context_menu);
    connect(list_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this](const QItemSelection& now) {
                if (now.isEmpty()) return;
                const app::RunAddress address = runs_.at(now.front().top()).address();
                if (address != shown_) emit run_selected(address);
            });
    connect(&runs, &app::RunList::modelReset, this, [this] {
        // A newly listed run must not move a list that the user has scrolled.
        const bool was_scrolled = list_->verticalScrollBar()->value() > 0;
        list_->setAutoScroll(!was_scrolled);
        set_shown_run(shown_);
        list_->setAutoScroll(true);
    });
    connect(&runs, &app::RunList::updated, this, &RunSidebar::show_counts);
    connect(&runs, &app::RunList::checked_changed, this, &RunSidebar::show_counts);
    connect(list_actions_, &RunListActions::refused, this, &RunSidebar::refused);
    connect(list_actions_, &RunListActions::removed, this, &RunSidebar::run_removed);
    show_counts();
}

QList<QAction*> RunSidebar::make_actions(QObject* owner, const RunGetter& get_run) {
    QList<QAction*> actions;
    const auto add = [&](const char* name, const char* title,
                         void (RunListActions::*callback)(const app::ListedRun&)) {
        actions << new QAction(title, owner);
        actions.back()->setObjectName(name);
        connect(actions.back(), &QAction::triggered, this, [this, get_run, callback] {
            if (const app::ListedRun* run = get_run()) (list_actions_->*callback)(app::ListedRun(*run));
        });
    };
    add("overlay sweep", "Overlay its s&weep", &RunListActions::overlay_sweep);
    add("label run", "&Name and notes…", &RunListActions::ask_for_label);
    add("tag run", "Ta&gs…", &RunListActions::ask_to_tag);
    add("forget run", "Remove from the &list", &RunListActions::forget);
    add("trash run", "Move to the &trash…", &RunListActions::ask_to_trash);
    return actions;
}

void RunSidebar::show_context_menu(const QPoint& position) {
    const bool by_mouse = list_->viewport()->mapFromGlobal(QCursor::pos()) == position;
    const QModelIndex row = by_mouse ? list_->indexAt(position) : list_->currentIndex();
    if (!row.isValid()) return;
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    const app::RunAddress address = runs_.at(row.row()).address();
    menu->addActions(make_actions(menu, [this, address] { return runs_.known(address); }));
    enable_list_actions(menu->actions(), runs_.known(address));
    menu->popup(list_->viewport()->mapToGlobal(by_mouse ? position : list_->visualRect(row).center()));
}

void RunSidebar::show_counts() {
    const int64_t all = std::ranges::count(runs_.known_runs(), true, &app::ListedRun::is_run);
    const int rows = runs_.rowCount();
    title_->setText(rows < all ? QString("%1 of %2").arg(rows).arg(app::counted(all, "run")) : "Runs");
    reward_title_->setVisible(rows > 0);
    empty_->setText(all == 0 ? "Runs that you start or open appear here."
                             : "No run matches. Esc clears the filter.");
    empty_->setVisible(rows == 0);
    const size_t checked_count = runs_.checked().size();
    uncheck_->setText(QString("Uncheck %1").arg(app::counted(static_cast<int64_t>(checked_count), "run")));
    uncheck_->setVisible(checked_count > 0);
    enable_list_actions(actions_, runs_.known(shown_));
}

void RunSidebar::set_shown_run(const app::RunAddress& address) {
    shown_ = address;
    list_->selectionModel()->setCurrentIndex(runs_.find(shown_), QItemSelectionModel::ClearAndSelect);
    enable_list_actions(actions_, runs_.known(shown_));
}

void RunSidebar::focus_filter() {
    filter_->setFocus(Qt::ShortcutFocusReason);
    filter_->selectAll();
}

// Receives the keys that the filter and the list do not handle.
void RunSidebar::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    const bool is_enter = key == Qt::Key_Return || key == Qt::Key_Enter;
    if (key == Qt::Key_Escape) {
        filter_->clear();
    } else if (filter_->hasFocus() && (is_enter || key == Qt::Key_Down) && runs_.rowCount() > 0) {
        if (!runs_.find(shown_).isValid()) list_->setCurrentIndex(runs_.index(0));
        list_->setFocus();
    } else if (list_->hasFocus() && key == Qt::Key_Delete && list_->currentIndex().isValid()) {
        list_actions_->ask_to_trash(runs_.at(list_->currentIndex().row()));
    } else {
        QFrame::keyPressEvent(event);
    }
}

}  // namespace reins::ui
