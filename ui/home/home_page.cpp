#include "ui/home/home_page.h"

#include <QAction>
#include <QKeyEvent>
#include <QSplitter>
#include <algorithm>
#include <utility>

#include "app/compare/group_comparison.h"
#include "app/home/run_table_model.h"
#include "app/hosts/host_list.h"
#include "app/widgets/formatting.h"
#include "ui/compare/compare_panel.h"
#include "ui/home/run_table_actions.h"
#include "ui/home/run_table_bar.h"
#include "ui/home/run_table_view.h"
#include "ui/hosts/hosts_dialog.h"
#include "ui/theme/icon.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/elided_label.h"
#include "ui/widgets/notice_stack.h"

namespace reins::ui {
namespace {

// With no selection, a long table is plotted only this far, so that its lines can be told apart.
constexpr size_t kDefaultComparedRows = 10;

// The button has the action's name. If `hides`, it is shown only while the action applies.
QPushButton* button_for_action(QAction* action, QWidget* parent, bool hides) {
    QPushButton* button = make_button({});
    button->setParent(parent);
    button->setObjectName(action->objectName());
    const auto follow = [action, button, hides] {
        button->setText(action->iconText());
        button->setToolTip(action->toolTip());
        button->setEnabled(action->isEnabled());
        if (hides) button->setVisible(action->isEnabled());
    };
    QObject::connect(action, &QAction::changed, button, follow);
    QObject::connect(button, &QPushButton::clicked, action, &QAction::trigger);
    follow();
    return button;
}

}  // namespace

HomePage::HomePage(app::RunList& runs, app::RunQueue& queue, app::HostList& hosts)
    : queue_(queue),
      hosts_(hosts),
      model_(new app::RunTableModel(runs, queue, this)),
      view_(new RunTableView(*model_)),
      actions_(new RunTableActions(runs, queue, *model_, *view_)),
      summary_(new ElidedLabel),
      host_problems_(new Banner),
      table_or_notice_(new NoticeStack(view_)),
      compared_(make_label({}, "note")),
      panel_(new ComparePanel) {
    setObjectName("home page");
    setFocusProxy(view_);
    summary_->setObjectName("table summary");
    table_or_notice_->show_content();
    table_or_notice_->setMinimumHeight(120);
    QVBoxLayout* column = make_column(this, {kPageMargin, 14, kPageMargin, 12}, 10);
    column->addLayout(make_header());
    QHBoxLayout* buttons = make_row();
    for (QAction* action : {actions_->unqueue, actions_->download, actions_->tag, actions_->overlay})
        buttons->addWidget(button_for_action(action, this, action != actions_->overlay));
    column->addWidget(bar_ = new RunTableBar(*model_, buttons));
    column->addWidget(host_problems_);
    QVBoxLayout* comparison = make_column(new QWidget, {}, 4);
    comparison->addWidget(compared_);
    comparison->addWidget(panel_, 1);
    auto* splitter = new QSplitter(Qt::Vertical);
    splitter->setObjectName("table and comparison");
    splitter->setHandleWidth(8);
    splitter->addWidget(table_or_notice_);
    splitter->addWidget(comparison->parentWidget());
    splitter->setCollapsible(0, false);
    splitter->setSizes({1000, 1000});
    column->addWidget(splitter, 1);

    connect(actions_, &RunTableActions::open_requested, this, &HomePage::open_requested);
    connect(actions_, &RunTableActions::refused, this, &HomePage::refused);
    connect(bar_, &RunTableBar::columns_chosen, this, [this] {
        const QMap<QString, bool>& choices = model_->query().column_choices;
        QVariantMap stored;
        for (auto it = choices.begin(); it != choices.end(); ++it) stored[it.key()] = it.value();
        emit columns_chosen(stored);
    });
    connect(model_, &app::RunTableModel::rebuilt, this, &HomePage::show_counts);
    connect(model_, &app::RunTableModel::rebuilt, this, &HomePage::show_comparison);
    connect(view_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &HomePage::show_comparison);
    connect(&hosts, &app::HostList::changed, this, &HomePage::show_host_problems);
}

QLayout* HomePage::make_header() {
    const auto button = [](const char* name, const char* text, const char* tip, const char* role = "") {
        QPushButton* made = make_button(text, role);
        made->setObjectName(name);
        made->setToolTip(tip);
        return made;
    };
    QPushButton* hosts = button("hosts", "Hosts…", "Run on other machines, over SSH (Ctrl+Shift+H)");
    QPushButton* open = button("open a run", "Open…", "Open a run's folder (Ctrl+Shift+O)");
    QPushButton* import = button("import a run", "Import…", "Import from TRL, trlX or Accelerate (Ctrl+I)");
    QPushButton* new_run = button("new run", "New run", "Ctrl+N", "primary");
    new_run->setIcon(make_icon(Icon::Plus, ColorRole::OnAccent));
    connect(hosts, &QPushButton::clicked, this, [this] { (new HostsDialog(hosts_, window()))->open(); });
    connect(open, &QPushButton::clicked, this, &HomePage::folder_requested);
    connect(import, &QPushButton::clicked, this, &HomePage::import_requested);
    connect(new_run, &QPushButton::clicked, this, &HomePage::new_run_requested);

    QHBoxLayout* row = make_row();
    row->addWidget(make_label("Runs", "title"));
    row->addSpacing(4);
    row->addWidget(summary_, 1);
    for (QPushButton* each : {hosts, open, import, button_for_action(actions_->report, this, false), new_run})
        row->addWidget(each);
    return row;
}

void HomePage::restore_columns(const QVariantMap& choices) {
    app::RunTableQuery query = model_->query();
    for (auto it = choices.begin(); it != choices.end(); ++it)
        query.column_choices[it.key()] = it.value().toBool();
    model_->set_query(query);
}

void HomePage::focus_filter() {
    bar_->focus_filter();
}

void HomePage::showEvent(QShowEvent* /*event*/) {
    model_->set_active(true);
}

void HomePage::hideEvent(QHideEvent* event) {
    if (event->spontaneous()) return;  // minimized
    model_->set_active(false);
    compared_runs_.clear();
    panel_->show_groups({});
}

// Receives the keys that the filter and the table do not handle.
void HomePage::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    if (key == Qt::Key_Escape) {
        bar_->clear_filters();
    } else if ((key == Qt::Key_Down || key == Qt::Key_Return || key == Qt::Key_Enter) &&
               model_->rowCount() > 0 && focusWidget() != nullptr && focusWidget()->inherits("QLineEdit")) {
        view_->setFocus();
        view_->setCurrentIndex(model_->index(0, 1));
    } else {
        QWidget::keyPressEvent(event);
    }
}

void HomePage::show_counts() {
    const app::RunTable& table = model_->table();
    QStringList parts{(table.matching < table.total ? QString("%1 of ").arg(table.matching) : QString()) +
                      app::counted(table.total, "run")};
    if (const auto waiting = std::ranges::count(queue_.entries(), false, &app::QueuedRun::failed))
        parts << QString("%1 queued").arg(waiting);
    summary_->set_text(parts.join(" · "));
    if (!table.rows.empty()) return table_or_notice_->show_content();
    table_or_notice_->show_notice("No run matches", "Change the filter, or press Esc to show every run.");
}

void HomePage::show_comparison() {
    if (!isVisible()) return;
    std::vector<app::RunGroup> groups = actions_->chosen_groups();
    const bool is_selection = view_->selectionModel()->hasSelection();
    QString note = is_selection ? "The selected rows. Esc clears the selection."
                                : "Select rows, with Ctrl or Shift, to compare only those.";
    if (!is_selection && model_->query().sweep.isEmpty() && groups.size() > kDefaultComparedRows) {
        groups.resize(kDefaultComparedRows);
        note.prepend(QString("The first %1 rows. ").arg(kDefaultComparedRows));
    }
    // Each plotted run's metrics are held in memory.
    if (std::erase_if(
            groups, [](const app::RunGroup& group) { return group.runs.size() > app::kMaxComparedRuns; }) > 0)
        note = QString("A group of more than %1 runs is not plotted. Filter the table to make it smaller.")
                   .arg(app::kMaxComparedRuns);
    compared_->setText(model_->rowCount() > 0 ? note : QString());
    QStringList identity;
    for (const app::RunGroup& group : groups) {
        identity << group.label;
        for (const app::RunToOverlay& run : group.runs) identity << run.host.name << run.folder;
    }
    if (std::exchange(compared_runs_, identity) != identity) panel_->show_groups(std::move(groups));
}

void HomePage::show_host_problems() {
    QStringList names;
    for (const app::ListedHost& listed : hosts_.hosts()) {
        if (!listed.link.error.isEmpty()) names << listed.host.name;
    }
    host_problems_->show_message(names.isEmpty()
                                     ? QString()
                                     : "Cannot reach " + names.join(", ") +
                                           ", so runs there are missing or out of date. Hosts… shows why.",
                                 Banner::Level::Warning);
}

}  // namespace reins::ui
