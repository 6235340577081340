#include "ui/samples/pair_texts.h"

#include <QGridLayout>

#include "app/samples/full_sample.h"
#include "app/widgets/formatting.h"
#include "ui/tokens/token_text.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/state_badge.h"

namespace reins::ui {
namespace {

Badge margin_badge(std::optional<double> margin) {
    const QString description = "margin " + app::format_number(margin);
    if (margin > 0.0) return {Icon::Check, ColorRole::Good, description + ", ranked right"};
    if (margin && *margin < 0) return {Icon::Cross, ColorRole::Danger, description + ", ranked wrong"};
    return {Icon::Hollow, ColorRole::Muted, margin == 0.0 ? description + ", a tie" : description};
}

}  // namespace

PairTexts::PairTexts()
    : prompt_(new LongText("Pair's prompt")),
      margin_(new StateBadge({}, StateBadge::Shape::Pill)),
      texts_{new TokenText("Chosen"), new TokenText("Rejected")} {
    margin_->setObjectName("margin");
    margin_->setFont(scaled_font(0.92));
    prompt_->setPlaceholderText("The two texts have no prompt in common.");
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins({});
    grid->setHorizontalSpacing(kGap);
    grid->setVerticalSpacing(4);
    QHBoxLayout* top = make_row();
    top->addWidget(make_label("Prompt", "strong"), 1);
    top->addWidget(margin_);
    grid->addLayout(top, 0, 0, 1, 2);
    grid->addWidget(prompt_, 1, 0, 1, 2);
    for (int side = 0; side < 2; ++side) {
        QHBoxLayout* heading = make_row(nullptr, {0, 4, 2, 0});
        heading->addWidget(make_label(texts_.at(side)->objectName(), "strong"), 1);
        heading->addWidget(rewards_.at(side) = make_label({}, "muted"));
        grid->addLayout(heading, 2, side);
        grid->addWidget(texts_.at(side), 3, side);
        grid->setColumnStretch(side, 1);
    }
    grid->setRowStretch(1, 2);
    grid->setRowStretch(3, 3);
}

void PairTexts::show_pair(const app::FullSample& selected) {
    prompt_->set_prompt(selected.sample.prompt, !selected.sample.user_message.isEmpty());
    margin_->set_badge(margin_badge(selected.sample.margin));
    for (int side = 0; side < 2; ++side) {
        const app::FullSample* full = (side == 0) == (selected.sample.origin == app::Origin::Chosen)
                                          ? &selected
                                          : selected.counterpart.get();
        TokenText& text = *texts_.at(side);
        full != nullptr ? text.set_response(full->sample.response, full->tokens) : text.set_response({});
        text.setPlaceholderText(full != nullptr ? "The text is empty." : "This text has not been loaded.");
        rewards_.at(side)->setText(full != nullptr ? "reward " + app::format_number(full->sample.reward)
                                                   : "");
    }
}

}  // namespace reins::ui
