#include "ui/window/rank_bar.h"

#include <map>

#include "app/wording.h"
#include "contract/status.h"
#include "ui/parts/basics.h"
#include "ui/parts/mark.h"

namespace reins::ui {
namespace {

// Each rank where they fit, else how many are in each state.
QList<Mark> bar_marks(const std::vector<RankStatus>& ranks) {
    constexpr size_t most_named = 6;
    QList<Mark> marks;
    std::map<QString, std::pair<Mark, int>> by_state;
    for (const RankStatus& rank : ranks) {
        Mark mark = rank_mark(rank);
        ++by_state.try_emplace(mark.word, mark, 0).first->second.second;
        mark.word = QString("rank %1  %2")
                        .arg(rank.rank)
                        .arg(rank.state == RankState::Ok ? app::qt(rank.beat.phase) : mark.word);
        marks << mark;
    }
    if (ranks.size() <= most_named) return marks;
    marks.clear();
    for (const auto& [word, group] : by_state) {
        marks << Mark{group.first.glyph, group.first.tone, app::counted(group.second, "rank") + ' ' + word};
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
    if (speed > 0) totals << app::figure(speed) + " tokens/s";
    if (memory > 0) totals << app::qt(format_bytes(memory));
    totals_->setText(totals.join("  ·  "));
}

}  // namespace reins::ui
