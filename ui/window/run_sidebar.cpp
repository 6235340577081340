#include "ui/window/run_sidebar.h"

#include <QKeyEvent>
#include <QLineEdit>
#include <QMenu>
#include <QScrollBar>
#include <QToolButton>

#include "app/widgets/formatting.h"
#include "ui/theme/glyph.h"
#include "ui/widgets/basics.h"
#include "ui/window/queue_list.h"
#include "ui/window/run_list_actions.h"
#include "ui/window/run_list_view.h"

namespace reins::ui {
namespace {

enum KeepingAction { kLabelAction, kForgetAction, kTrashAction };

void enable_keeping(const QList<QAction*>& actions, const app::ListedRun* run) {
    actions[kLabelAction]->setEnabled(run != nullptr);
    actions[kForgetAction]->setEnabled(run != nullptr && run->elsewhere);
    actions[kTrashAction]->setEnabled(run != nullptr);
}

}  // namespace

RunSidebar::RunSidebar(app::RunList& runs, app::RunQueue& queue)
    : runs_(runs),
      keeping_(new RunKeeping(runs, this)),
      filter_(new QLineEdit),
      list_(new RunListView(runs)),
      title_(make_label({}, "note")),
      reward_title_(make_label("Reward", "note")),
      empty_(make_paragraph({}, "note")),
      untick_(make_button({}, "quiet")),
      actions_(make_actions(this, [this] { return runs_.known(shown_); })) {
    setProperty("role", "sidebar");
    setMinimumWidth(208);
    setMaximumWidth(440);
    setFocusProxy(list_);
    QPushButton* new_run = make_button("New run");
    new_run->setObjectName("new run");
    new_run->setIcon(glyph_icon(Glyph::Plus));
    new_run->setToolTip("Ctrl+N");
    QToolButton* open =
        make_tool("open a run", glyph_icon(Glyph::Folder), "Open a run's folder (Ctrl+Shift+O)");
    open->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Minimum);
    filter_->setObjectName("run filter");
    filter_->setAccessibleName("Filter the runs");
    filter_->setPlaceholderText("Filter");
    filter_->setToolTip("By name, notes, state or host (Ctrl+Shift+L)");
    filter_->addAction(glyph_icon(Glyph::Search, Tone::Muted), QLineEdit::LeadingPosition);
    empty_->setContentsMargins(10, 4, 10, 0);
    untick_->setObjectName("untick runs");
    list_->setContextMenuPolicy(Qt::CustomContextMenu);
    actions_[kLabelAction]->setShortcut(QKeySequence("F2"));

    QHBoxLayout* buttons = make_row(nullptr, {0, 0, 0, 4}, 6);
    buttons->addWidget(new_run, 1);
    buttons->addWidget(open);
    QHBoxLayout* titles = make_row(nullptr, {10, 6, 10, 0});
    titles->addWidget(title_, 1);
    titles->addWidget(reward_title_);
    QVBoxLayout* column = make_column(this, {10, 14, 10, 8}, 4);
    column->addLayout(buttons);
    column->addWidget(filter_);
    column->addLayout(titles);
    column->addWidget(empty_);
    column->addWidget(list_, 1);
    column->addWidget(untick_);
    column->addWidget(new QueueList(queue));

    connect(new_run, &QPushButton::clicked, this, &RunSidebar::new_run_wanted);
    connect(open, &QToolButton::clicked, this, &RunSidebar::folder_wanted);
    connect(filter_, &QLineEdit::textChanged, this, [this](const QString& words) {
        runs_.set_filter(words);
        show_counts();
    });
    connect(untick_, &QPushButton::clicked, this, [this] {
        for (const app::ListedRun& run : runs_.ticked()) runs_.set_ticked(run.address(), false);
    });
    connect(list_, &QWidget::customContextMenuRequested, this, &RunSidebar::offer_actions);
    connect(list_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this](const QItemSelection& now) {
                if (now.isEmpty()) return;
                const app::RunAddress address = runs_.at(now.front().top()).address();
                if (address != shown_) emit run_chosen(address);
            });
    connect(&runs, &app::RunList::modelReset, this, [this] {
        // A run that appears must not scroll the list from under the user.
        const bool was_placed = list_->verticalScrollBar()->value() > 0;
        list_->setAutoScroll(!was_placed);
        mark_shown(shown_);
        list_->setAutoScroll(true);
    });
    connect(&runs, &app::RunList::updated, this, &RunSidebar::show_counts);
    connect(&runs, &app::RunList::ticks_changed, this, &RunSidebar::show_counts);
    connect(keeping_, &RunKeeping::refused, this, &RunSidebar::refused);
    connect(keeping_, &RunKeeping::removed, this, &RunSidebar::run_removed);
    show_counts();
}

QList<QAction*> RunSidebar::make_actions(QObject* owner, const Subject& subject) {
    QList<QAction*> actions;
    const auto add = [&](const char* name, const char* title,
                         void (RunKeeping::*act)(const app::ListedRun&)) {
        actions << new QAction(title, owner);
        actions.back()->setObjectName(name);
        connect(actions.back(), &QAction::triggered, this, [this, subject, act] {
            if (const app::ListedRun* run = subject()) (keeping_->*act)(app::ListedRun(*run));
        });
    };
    add("label run", "&Name and notes…", &RunKeeping::ask_for_label);
    add("forget run", "Remove from the &list", &RunKeeping::forget);
    add("trash run", "Move to the &trash…", &RunKeeping::ask_to_trash);
    return actions;
}

void RunSidebar::offer_actions(const QPoint& place) {
    const bool by_mouse = list_->viewport()->mapFromGlobal(QCursor::pos()) == place;
    const QModelIndex row = by_mouse ? list_->indexAt(place) : list_->currentIndex();
    if (!row.isValid()) return;
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    const app::RunAddress address = runs_.at(row.row()).address();
    menu->addActions(make_actions(menu, [this, address] { return runs_.known(address); }));
    enable_keeping(menu->actions(), runs_.known(address));
    menu->popup(list_->viewport()->mapToGlobal(by_mouse ? place : list_->visualRect(row).center()));
}

void RunSidebar::show_counts() {
    const int all = runs_.known_count();
    const int rows = runs_.rowCount();
    title_->setText(rows < all ? QString("%1 of %2").arg(rows).arg(app::counted(all, "run")) : "Runs");
    reward_title_->setVisible(rows > 0);
    empty_->setText(all == 0 ? "Runs that you start or open appear here."
                             : "No run has these words. Esc clears the filter.");
    empty_->setVisible(rows == 0);
    const size_t ticks = runs_.ticked().size();
    untick_->setText(QString("Untick %1").arg(app::counted(static_cast<int64_t>(ticks), "run")));
    untick_->setVisible(ticks > 0);
    enable_keeping(actions_, runs_.known(shown_));
}

void RunSidebar::mark_shown(const app::RunAddress& address) {
    shown_ = address;
    list_->selectionModel()->setCurrentIndex(runs_.find(shown_), QItemSelectionModel::ClearAndSelect);
    enable_keeping(actions_, runs_.known(shown_));
}

void RunSidebar::focus_filter() {
    filter_->setFocus(Qt::ShortcutFocusReason);
    filter_->selectAll();
}

// The keys that the filter and the list have no use for themselves.
void RunSidebar::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    const bool enters = key == Qt::Key_Return || key == Qt::Key_Enter;
    if (key == Qt::Key_Escape) {
        filter_->clear();
    } else if (filter_->hasFocus() && (enters || key == Qt::Key_Down) && runs_.rowCount() > 0) {
        if (!runs_.find(shown_).isValid()) list_->setCurrentIndex(runs_.index(0));
        list_->setFocus();
    } else if (list_->hasFocus() && key == Qt::Key_Delete && list_->currentIndex().isValid()) {
        keeping_->ask_to_trash(runs_.at(list_->currentIndex().row()));
    } else {
        QFrame::keyPressEvent(event);
    }
}

}  // namespace reins::ui
