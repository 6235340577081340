#include "ui/window/queue_list.h"

#include <QApplication>
#include <QScrollArea>
#include <QToolButton>

#include "app/widgets/formatting.h"
#include "app/window/run_queue.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/state_badge.h"
#include "ui/widgets/tab_order.h"
#include "ui/widgets/text_line.h"

namespace reins::ui {

QueueList::QueueList(app::RunQueue& queue)
    : queue_(queue),
      count_(make_label({}, "note")),
      entries_(make_column(new QWidget, {}, 0)),
      scroller_(make_scroller(entries_->parentWidget())) {
    scroller_->viewport()->setAutoFillBackground(false);
    scroller_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    scroller_->setFocusPolicy(Qt::TabFocus);
    scroller_->setAccessibleName("Queue");
    QHBoxLayout* titles = make_row(nullptr, {10, 6, 10, 0});
    titles->addWidget(make_label("Queue", "note"), 1);
    titles->addWidget(count_);
    QVBoxLayout* column = make_column(this, {}, 4);
    column->addWidget(make_frame("rule"));
    column->addLayout(titles);
    column->addWidget(scroller_);
    connect(&queue, &app::RunQueue::changed, this, &QueueList::show_entries);
    hide();
}

void QueueList::show_entries() {
    const std::vector<app::QueuedRun>& runs = queue_.entries();
    // Else the focus could pass to another run's Remove button, unseen.
    if (isAncestorOf(QApplication::focusWidget())) scroller_->setFocus();
    clear_layout(entries_);
    const int height = 2 * fontMetrics().height() + 16;
    for (const app::QueuedRun& run : runs) {
        QWidget* entry = make_entry(run);
        entry->setFixedHeight(height);
        entries_->addWidget(entry);
    }
    chain_tab_order(entries_, scroller_);
    count_->setText(QString::number(runs.size()));
    scroller_->setFixedHeight(std::min(static_cast<int>(runs.size()) * height, height * 9 / 2));
    setVisible(!runs.empty());
}

QWidget* QueueList::make_entry(const app::QueuedRun& run) {
    // A sweep's names differ at their ends.
    constexpr int name_width = 156;
    const QFontMetrics metrics(scaled_font(1, QFont::DemiBold));
    QLabel* name = make_label(metrics.elidedText(run.name, Qt::ElideLeft, name_width), "strong");
    name->setMinimumWidth(1);
    auto* reason = new TextLine;
    reason->setFont(scaled_font(0.92));
    const QString words = run.failed             ? "failed: " + run.reason
                          : run.reason.isEmpty() ? "waiting"
                                                 : "waits for " + run.reason;
    reason->set_text(run.host.is_local() ? words : run.host.name + " · " + words);
    QHBoxLayout* state = make_row(nullptr, {}, 3);
    state->addWidget(
        new MarkLabel(run.failed ? Mark{Glyph::Cross, Tone::Danger} : Mark{Glyph::Clock, Tone::Muted}));
    state->addWidget(reason, 1);
    QVBoxLayout* lines = make_column(nullptr, {}, 1);
    lines->addWidget(name);
    lines->addLayout(state);
    QToolButton* remove = make_tool("unqueue " + run.name, glyph_icon(Glyph::Cross, Tone::Muted),
                                    "Remove from the queue", "flat");
    remove->setIconSize({12, 12});
    connect(remove, &QToolButton::clicked, this, [this, run] { queue_.remove(run.name, run.host); });

    auto* entry = new QWidget;
    entry->setToolTip(
        plain_tip(run.name + (run.host.is_local() ? "" : " on " + run.host.name) + '\n' + words));
    QHBoxLayout* row = make_row(entry, {10, 7, 0, 7}, 2);
    row->addLayout(lines, 1);
    row->addWidget(remove);
    return entry;
}

}  // namespace reins::ui
