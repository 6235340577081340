#include "ui/ranks/rank_card.h"

#include <QGridLayout>

#include "app/wording.h"
#include "contract/status.h"
#include "ui/parts/basics.h"
#include "ui/parts/mark.h"
#include "ui/parts/text_line.h"

namespace reins::ui {

RankCard::RankCard(int rank)
    : state_(new MarkLabel({}, MarkLabel::Look::Pill)),
      process_(new TextLine),
      phase_(make_label({}, "heading")),
      speed_(make_label({}, "heading")),
      memory_(make_label({}, "heading")),
      peak_(make_label({}, "heading")),
      collective_(new TextLine) {
    setProperty("role", "card");
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    QPushButton* output = make_button("Output", "quiet");
    state_->setObjectName(QString("rank %1").arg(rank));
    output->setObjectName(QString("output %1").arg(rank));
    output->setAccessibleName(QString("Output of rank %1").arg(rank));
    connect(output, &QPushButton::clicked, this, &RankCard::output_wanted);

    QHBoxLayout* heading = make_row(nullptr, {}, 10);
    heading->addWidget(make_label(QString("Rank %1").arg(rank), "heading"));
    heading->addWidget(state_);
    heading->addWidget(process_, 1);
    heading->addWidget(output);

    auto* figures = new QGridLayout;
    figures->setVerticalSpacing(2);
    int place = 0;
    for (const auto& [name, value] :
         {std::pair{"Phase", phase_}, {"Tokens/s", speed_}, {"Memory", memory_}, {"Peak memory", peak_}}) {
        value->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        figures->addWidget(make_label(name, "note"), 0, place);
        figures->addWidget(value, 1, place);
        figures->setColumnStretch(place++, 1);
    }

    QVBoxLayout* column = make_column(this, {16, 12, 12, 14});
    column->addLayout(heading);
    column->addLayout(figures);
    column->addWidget(make_frame("rule"));
    column->addWidget(collective_);
}

void RankCard::show_rank(const RankStatus& rank) {
    const Heartbeat& beat = rank.beat;
    const bool gone = rank.state == RankState::Dead || beat.phase == "ended";
    state_->set_mark(rank_mark(rank));
    process_->set_text(QString("%1 · %2 · pid %3")
                           .arg(app::qt(rank.device), app::counted(rank.threads, "thread"))
                           .arg(rank.pid));
    phase_->setText(app::qt(beat.phase));
    speed_->setText(gone || beat.tokens_per_second <= 0 ? "–" : app::figure(beat.tokens_per_second));
    memory_->setText(gone ? "–" : app::qt(format_bytes(beat.memory_bytes)));
    peak_->setText(app::qt(format_bytes(beat.peak_memory_bytes)));
    if (beat.collective.empty()) {
        collective_->set_text(app::counted(beat.collectives_completed, "collective") + " completed");
    } else {
        collective_->set_text(gone ? "Was in collective " : "In collective ", app::qt(beat.collective));
    }
}

}  // namespace reins::ui
