#include "ui/curves/extremes_card.h"

#include <QGridLayout>

#include "app/sample_table.h"
#include "app/wording.h"
#include "ui/parts/basics.h"
#include "ui/parts/text_line.h"

namespace reins::ui {

ExtremesCard::ExtremesCard() : title_(make_label({}, "strong")) {
    setProperty("role", "card");
    QPushButton* all = make_button("Show this step's samples", "quiet");
    all->setObjectName("step samples");
    connect(all, &QPushButton::clicked, this, &ExtremesCard::samples_wanted);

    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(14, 8, 10, 12);
    grid->setHorizontalSpacing(14);
    grid->setVerticalSpacing(6);
    QHBoxLayout* heading = make_row();
    heading->addWidget(title_, 1);
    heading->addWidget(all);
    grid->addLayout(heading, 0, 0, 1, 3);
    for (int i = 0; i < 2; ++i) {
        rewards_.at(i) = make_label({}, "strong");
        rewards_.at(i)->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
        texts_.at(i) = new TextLine;
        grid->addWidget(make_label(i == 0 ? "Best" : "Worst", "muted"), i + 1, 0);
        grid->addWidget(rewards_.at(i), i + 1, 1);
        grid->addWidget(texts_.at(i), i + 1, 2);
    }
    grid->setColumnMinimumWidth(1, 46);
    grid->setColumnStretch(2, 1);
}

void ExtremesCard::show_step(int step, const app::SampleTable& samples) {
    const app::SampleTable::Column measure = samples.measure();
    const bool by_reward = measure == app::SampleTable::Reward;
    const bool by_margin = measure == app::SampleTable::Margin;
    title_->setText(QString("Step %1").arg(step) + (by_reward   ? ""
                                                    : by_margin ? ", pairs by margin"
                                                                : ", examples by loss"));
    const app::StepExtremes extremes = samples.extremes(step);
    for (int i = 0; i < 2; ++i) {
        const app::Sample* sample = i == 0 ? extremes.best : extremes.worst;
        if (sample == nullptr) {
            rewards_.at(i)->setText(app::column_figure(std::nullopt));
            texts_.at(i)->set_text("No scored sample.");
            continue;
        }
        rewards_.at(i)->setText(app::column_figure(by_reward   ? sample->reward
                                                   : by_margin ? sample->margin
                                                               : sample->loss));
        const QString turn = sample->user_message.isEmpty() && !sample->is_of_pair() ? "" : " → ";
        const app::Sample* rejected = samples.partner(*sample);
        const auto clipped = [](const QString& text) {
            return text.size() > 40 ? text.left(39) + "…" : text;
        };
        texts_.at(i)->set_text(sample->prompt_gist().right(200) + turn,
                               rejected == nullptr
                                   ? sample->response
                                   : clipped(sample->response) + "   chosen over   " + rejected->response);
    }
}

}  // namespace reins::ui
