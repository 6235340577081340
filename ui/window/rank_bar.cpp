#include "ui/window/rank_bar.h"

#include <algorithm>

#include "app/widgets/formatting.h"
#include "schema/records/status.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/state_badge.h"

namespace reins::ui {
namespace {

// Each rank where they fit, else by state.
QList<Mark> bar_marks(const std::vector<RankStatus>& ranks) {
    if (ranks.size() > 6) return rank_summary(ranks);
    QList<Mark> marks;
    for (const RankStatus& rank : ranks) {
        Mark mark = rank_mark(rank);
        mark.word = QString("rank %1  %2")
                        .arg(rank.rank)
                        .arg(rank.state == RankState::Ok ? app::qt(rank.beat.phase) : mark.word);
        marks << mark;
    }
    return marks;
}

}  // namespace

RankBar::RankBar() : row_(make_row(this, {10, 2, 14, 2})), totals_(make_label({}, "note")) {
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    row_->addStretch();
    row_->addWidget(totals_);
}

void RankBar::show_status(const Status& status) {
    const QList<Mark> marks = bar_marks(status.ranks);
    while (labels_.size() > marks.size()) delete labels_.takeLast();
    for (int i = 0; i < marks.size(); ++i) {
        if (i == labels_.size()) {
            labels_ << new MarkLabel;
            labels_[i]->setObjectName(QString("bar %1").arg(i));
            labels_[i]->setFont(scaled_font(0.92));
            // Wide enough for any phase, so that its neighbours keep still.
            labels_[i]->setMinimumWidth(labels_[i]->fontMetrics().horizontalAdvance("rank 0  checkpoint") +
                                        24);
            row_->insertWidget(i, labels_[i]);
        }
        labels_[i]->set_mark(marks[i]);
    }
    double speed = 0;
    int64_t memory = 0;
    for (const RankStatus& rank : status.ranks) {
        if (rank.state == RankState::Dead || rank.beat.phase == "ended") continue;
        if (status.state == RunState::Running) speed += rank.beat.tokens_per_second;
        memory += rank.beat.memory_bytes;
    }
    QStringList totals;
    // While a rank hangs, the last step's speed is not the run's.
    if (std::ranges::count(status.ranks, RankState::Silent, &RankStatus::state) +
            std::ranges::count(status.ranks, RankState::Stalled, &RankStatus::state) >
        0)
        speed = 0;
    if (speed > 0) totals << app::figure(speed) + " tokens/s";
    if (memory > 0) totals << app::qt(format_bytes(memory));
    totals_->setText(totals.join("  ·  "));
}

}  // namespace reins::ui
