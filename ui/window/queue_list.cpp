#include "ui/window/queue_list.h"

#include <QApplication>
#include <QScrollArea>
#include <QToolButton>

#include "app/widgets/formatting.h"
#include "app/window/run_queue.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/elided_label.h"
#include "ui/widgets/state_badge.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {

QueueList::QueueList(app::RunQueue& queue)
    : queue_(queue),
      count_(make_label({}, "note")),
      entries_(make_column(new QWidget, {}, 0)),
      scroll_area_(make_scroll_area(entries_->parentWidget())) {
    scroll_area_->viewport()->setAutoFillBackground(false);
    scroll_area_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    scroll_area_->setFocusPolicy(Qt::TabFocus);
    scroll_area_->setAccessibleName("Queue");
    QHBoxLayout* titles = make_row(nullptr, {10, 6, 10, 0});
    titles->addWidget(make_label("Queue", "note"), 1);
    titles->addWidget(count_);
    QVBoxLayout* column = make_column(this, {}, 4);
    column->addWidget(make_frame("rule"));
    column->addLayout(titles);
    column->addWidget(scroll_area_);
    connect(&queue, &app::RunQueue::changed, this, &QueueList::show_entries);
    hide();
}

void QueueList::show_entries() {
    const std::vector<app::QueuedRun>& runs = queue_.entries();
    // Otherwise the focus could move, unnoticed, to another run's Remove button.
    if (isAncestorOf(QApplication::focusWidget())) scroll_area_->setFocus();
    clear_layout(entries_);
    const int height = 2 * fontMetrics().height() + 16;
    for (const app::QueuedRun& run : runs) {
        QWidget* entry = make_entry(run);
        entry->setFixedHeight(height);
        entries_->addWidget(entry);
    }
    chain_tab_order(entries_, scroll_area_);
    count_->setText(QString::number(runs.size()));
    scroll_area_->setFixedHeight(std::min(static_cast<int>(runs.size()) * height, height * 9 / 2));
    setVisible(!runs.empty());
}

QWidget* QueueList::make_entry(const app::QueuedRun& run) {
    // Elided at the left, since the names of a sweep's runs differ only at the end.
    constexpr int name_width = 156;
    const QFontMetrics metrics(scaled_font(1, QFont::DemiBold));
    QLabel* name = make_label(metrics.elidedText(run.name, Qt::ElideLeft, name_width), "strong");
    name->setMinimumWidth(1);
    auto* reason = new ElidedLabel;
    reason->setFont(scaled_font(0.92));
    const QString state_text = run.failed             ? "failed: " + run.reason
                               : run.reason.isEmpty() ? "waiting"
                                                      : "waiting for " + run.reason;
    reason->set_text(run.host.is_local() ? state_text : run.host.name + " · " + state_text);
    QHBoxLayout* state = make_row(nullptr, {}, 3);
    state->addWidget(new StateBadge(run.failed ? Badge{Icon::Cross, ColorRole::Danger}
                                               : Badge{Icon::Clock, ColorRole::Muted}));
    state->addWidget(reason, 1);
    QVBoxLayout* lines = make_column(nullptr, {}, 1);
    lines->addWidget(name);
    lines->addLayout(state);
    QToolButton* remove = make_tool_button("unqueue " + run.name, make_icon(Icon::Cross, ColorRole::Muted),
                                           "Remove from the queue", "flat");
    remove->setIconSize({12, 12});
    connect(remove, &QToolButton::clicked, this, [this, run] { queue_.remove(run.name, run.host); });

    auto* entry = new QWidget;
    entry->setToolTip(
        plain_tooltip(run.name + (run.host.is_local() ? "" : " on " + run.host.name) + '\n' + state_text));
    QHBoxLayout* row = make_row(entry, {10, 7, 0, 7}, 2);
    row->addLayout(lines, 1);
    row->addWidget(remove);
    return entry;
}

}  // namespace reins::ui
