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
    grid->addWidget(title_, 0, 0, 1, 2);
    grid->addWidget(all, 0, 2, Qt::AlignRight);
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
    title_->setText(QString("Step %1").arg(step));
    const app::StepExtremes extremes = samples.extremes(step);
    for (int i = 0; i < 2; ++i) {
        const app::Sample* sample = i == 0 ? extremes.best : extremes.worst;
        rewards_.at(i)->setText(app::column_figure(sample != nullptr ? sample->reward : std::nullopt));
        if (sample != nullptr) {
            const QString turn = sample->user_message.isEmpty() ? "" : " → ";
            texts_.at(i)->set_text(sample->prompt_gist().right(200) + turn, sample->response);
        } else {
            texts_.at(i)->set_text("No scored sample.");
        }
    }
}

}  // namespace reins::ui
