#include "ui/samples/pair_texts.h"

#include <QGridLayout>
#include <QPlainTextEdit>

#include "app/run_records.h"
#include "app/wording.h"
#include "ui/parts/basics.h"
#include "ui/parts/mark.h"

namespace reins::ui {
namespace {

Mark margin_mark(std::optional<double> margin) {
    const QString words = "margin " + app::figure(margin);
    if (margin > 0.0) return {Glyph::Check, Tone::Good, words + ", ranked right"};
    if (margin && *margin < 0) return {Glyph::Cross, Tone::Danger, words + ", ranked wrong"};
    return {Glyph::Hollow, Tone::Muted, margin == 0.0 ? words + ", a tie" : words};
}

// Leaves a selection in it alone when nothing changes.
bool put_text(QPlainTextEdit& view, const QString& text) {
    if (view.toPlainText() == text) return false;
    view.setPlainText(text);
    return true;
}

}  // namespace

PairTexts::PairTexts()
    : prompt_(make_text_view("Pair's prompt")),
      margin_(new MarkLabel({}, MarkLabel::Look::Pill)),
      texts_{make_text_view("Chosen"), make_text_view("Rejected")} {
    margin_->setObjectName("margin");
    margin_->setFont(scaled_font(0.92));
    prompt_->setPlaceholderText("The two texts have no prompt in common.");
    prompt_->setMinimumHeight(44);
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
        texts_.at(side)->setMinimumHeight(44);
        grid->addLayout(heading, 2, side);
        grid->addWidget(texts_.at(side), 3, side);
        grid->setColumnStretch(side, 1);
    }
    for (QPlainTextEdit* view : {prompt_, texts_[0], texts_[1]})
        view->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    grid->setRowStretch(1, 2);
    grid->setRowStretch(3, 3);
}

void PairTexts::show_pair(const app::Sample& selected, const app::Sample* other) {
    // A chat opens with its template, and asks its question at the end.
    if (put_text(*prompt_, selected.prompt) && !selected.user_message.isEmpty())
        prompt_->moveCursor(QTextCursor::End);
    margin_->set_mark(margin_mark(selected.margin));
    for (int side = 0; side < 2; ++side) {
        const app::Sample* sample =
            (side == 0) == (selected.origin == app::Origin::Chosen) ? &selected : other;
        put_text(*texts_.at(side), sample != nullptr ? sample->response : "");
        texts_.at(side)->setPlaceholderText(sample != nullptr ? "The text is empty."
                                                              : "Its record has not been read.");
        rewards_.at(side)->setText(sample != nullptr ? "reward " + app::figure(sample->reward) : "");
    }
}

}  // namespace reins::ui
