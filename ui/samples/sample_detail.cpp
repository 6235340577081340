#include "ui/samples/sample_detail.h"

#include <QFormLayout>
#include <QGridLayout>
#include <QPlainTextEdit>
#include <QScrollArea>

#include "app/sample_table.h"
#include "app/wording.h"
#include "ui/parts/basics.h"

namespace reins::ui {

SampleDetail::SampleDetail()
    : title_(make_label({}, "strong")),
      figures_(new QFormLayout),
      prompt_(make_text_view("Prompt")),
      response_(make_text_view("Response")) {
    QFrame* card = make_frame("card");
    card->setLayout(figures_);
    figures_->setContentsMargins(12, 10, 12, 10);
    figures_->setVerticalSpacing(4);
    QScrollArea* scroller = make_scroller(card);
    scroller->setFixedWidth(230);
    scroller->setFocusPolicy(Qt::NoFocus);

    auto* grid = new QGridLayout(this);
    grid->setContentsMargins({});
    grid->setHorizontalSpacing(kGap);
    grid->setVerticalSpacing(6);
    grid->addWidget(make_label("Prompt", "strong"), 0, 0);
    grid->addWidget(prompt_, 1, 0);
    grid->addWidget(make_label("Response", "strong"), 0, 1);
    grid->addWidget(response_, 1, 1);
    grid->addWidget(title_, 0, 2);
    grid->addWidget(scroller, 1, 2);
    grid->setColumnStretch(0, 2);
    grid->setColumnStretch(1, 3);
    show_sample(nullptr);
}

void SampleDetail::show_sample(const app::Sample* sample) {
    while (figures_->rowCount() > 0) figures_->removeRow(0);
    const app::Sample shown = sample != nullptr ? *sample : app::Sample{};
    title_->setText(sample != nullptr ? "Sample " + shown.id : "Sample");
    prompt_->setPlainText(shown.prompt);
    response_->setPlainText(shown.response);
    response_->setPlaceholderText(sample != nullptr ? "The response is empty."
                                                    : "Select a row to read it in full.");

    const auto add = [this](const QString& name, const QString& text, const char* role = "") {
        QLabel* value = make_label(text, role);
        value->setAlignment(Qt::AlignRight);
        figures_->addRow(make_label(name, "muted"), value);
    };
    add("Reward", app::figure(shown.reward), "strong");
    for (const auto& [name, value] : shown.rewards) add("   " + name, app::figure(value));
    add("KL, nats", app::figure(shown.kl));
    add("Advantage", app::figure(shown.advantage));
    add("Finish", sample != nullptr ? app::finish_in_words(shown) : "–");
}

}  // namespace reins::ui
