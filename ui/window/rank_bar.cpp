#include "ui/window/rank_bar.h"

#include <algorithm>

#include "app/widgets/formatting.h"
#include "schema/records/status.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/state_badge.h"

namespace reins::ui {
namespace {

// One badge per rank if they fit, otherwise one per state.
QList<Badge> status_bar_badges(const std::vector<RankStatus>& ranks) {
    if (ranks.size() > 6) return rank_summary(ranks);
    QList<Badge> badges;
    for (const RankStatus& rank : ranks) {
        Badge badge = rank_badge(rank);
        badge.text = QString("rank %1  %2")
                         .arg(rank.rank)
                         .arg(rank.state == RankState::Ok ? app::qt(rank.heartbeat.phase) : badge.text);
        badges << badge;
    }
    return badges;
}

}  // namespace

RankBar::RankBar() : row_(make_row(this, {10, 2, 14, 2})), totals_(make_label({}, "note")) {
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    row_->addStretch();
    row_->addWidget(totals_);
}

void RankBar::show_status(const Status& status) {
    const QList<Badge> badges = status_bar_badges(status.ranks);
    while (labels_.size() > badges.size()) delete labels_.takeLast();
    for (int i = 0; i < badges.size(); ++i) {
        if (i == labels_.size()) {
            labels_ << new StateBadge;
            labels_[i]->setObjectName(QString("bar %1").arg(i));
            labels_[i]->setFont(scaled_font(0.92));
            // Wide enough for any phase name, so that the neighbouring badges do not move.
            labels_[i]->setMinimumWidth(labels_[i]->fontMetrics().horizontalAdvance("rank 0  checkpoint") +
                                        24);
            row_->insertWidget(i, labels_[i]);
        }
        labels_[i]->set_badge(badges[i]);
    }
    double speed = 0;
    int64_t memory = 0;
    for (const RankStatus& rank : status.ranks) {
        if (rank.state == RankState::Dead || rank.heartbeat.phase == "ended") continue;
        if (status.state == RunState::Running) speed += rank.heartbeat.tokens_per_second;
        memory += rank.heartbeat.memory_bytes;
    }
    QStringList totals;
    // While a rank hangs, the last step's speed would be misleading.
    if (std::ranges::count(status.ranks, RankState::Silent, &RankStatus::state) +
            std::ranges::count(status.ranks, RankState::Stalled, &RankStatus::state) >
        0)
        speed = 0;
    if (speed > 0) totals << app::format_number(speed) + " tokens/s";
    if (memory > 0) totals << app::qt(format_bytes(memory));
    totals_->setText(totals.join("  ·  "));
}

}  // namespace reins::ui
