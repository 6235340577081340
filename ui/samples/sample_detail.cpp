#include "ui/samples/sample_detail.h"

#include <QGridLayout>

#include "app/run/attached_run.h"
#include "app/samples/sample_service.h"
#include "app/widgets/formatting.h"
#include "ui/inspect/follow_window.h"
#include "ui/inspect/trial_window.h"
#include "ui/samples/pair_texts.h"
#include "ui/samples/sample_side.h"
#include "ui/tokens/token_bar.h"
#include "ui/tokens/token_text.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/state_badge.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {
namespace {

constexpr int kPassHeading = 24;
// Until then the previous sample stays, so that going down the table does not flicker.
constexpr int kSlowAnswerMs = 200;

}  // namespace

SampleDetail::SampleDetail(app::AttachedRun& run)
    : run_(run),
      follow_(make_button("Follow", "quiet")),
      try_(make_button("Try", "quiet")),
      passes_{make_pass(0), make_pass(1)},
      pair_(new PairTexts),
      side_(new SampleSide),
      bar_(new TokenBar) {
    follow_->setObjectName("follow prompt");
    follow_->setToolTip("See the response to this prompt at each evaluation (Ctrl+H)");
    try_->setObjectName("try prompt");
    try_->setToolTip("Give this prompt to a checkpoint and to the reference (Ctrl+T)");
    QVBoxLayout* texts = make_column(nullptr, {}, 6);
    for (const Pass& pass : passes_) texts->addWidget(pass.box, 1);
    texts->addWidget(pair_, 1);
    QHBoxLayout* row = make_row(nullptr, {}, kGap);
    row->addLayout(texts, 1);
    row->addWidget(side_);
    QVBoxLayout* column = make_column(this, {}, 6);
    column->addLayout(row, 1);
    column->addWidget(bar_);
    chain_tab_order(column, follow_);

    slow_.setSingleShot(true);
    connect(&slow_, &QTimer::timeout, this, [this] { show_full(nullptr, "Reading the sample…"); });
    connect(side_, &SampleSide::sample_wanted, this, &SampleDetail::open);
    connect(follow_, &QPushButton::clicked, this, [this] { FollowWindow::open(run_, this, shown_); });
    connect(try_, &QPushButton::clicked, this, [this] { TrialWindow::open(run_, this, shown_); });
    // The record of the other pass, or of the pair's other text, may arrive after the selected one.
    connect(&run.sample_service(), &app::SampleService::grew, this, [this] {
        if (shown_ && !shown_->counterpart && (shown_->sample.other_pass || shown_->sample.is_of_pair()) &&
            !asking_)
            open(wanted_);
    });
    connect(&run.sample_service(), &app::SampleService::rewound, this, [this] { open(wanted_); });
    open({});
}

SampleDetail::Pass SampleDetail::make_pass(int pass) {
    const auto make_mark = [pass](const QString& name) {
        auto* mark = new MarkLabel({Glyph::Dot, Tone::Accent, name}, MarkLabel::Look::Pill);
        mark->setObjectName(app::pass_in_words(pass) + ' ' + name);
        mark->setFont(scaled_font(0.92));
        return mark;
    };
    const Pass parts{.box = new QWidget,
                     .title = make_label({}, "strong"),
                     .response_title = make_label({}, "strong"),
                     .selected = make_mark("selected"),
                     .scored = make_mark("scored"),
                     .trained = make_mark("trained"),
                     .prompt = new LongText(pass == 0 ? "Prompt" : "Second prompt"),
                     .response = new TokenText(pass == 0 ? "Response" : "Second response")};
    parts.title->setFixedHeight(kPassHeading);
    QHBoxLayout* left = make_row(nullptr, {}, 4);
    left->addWidget(parts.title);
    left->addWidget(parts.selected);
    left->addStretch();
    if (pass == 0) {
        left->addWidget(follow_);
        left->addWidget(try_);
    }
    QHBoxLayout* right = make_row(nullptr, {}, 6);
    right->addWidget(parts.response_title, 1);
    right->addWidget(parts.scored);
    right->addWidget(parts.trained);

    auto* grid = new QGridLayout(parts.box);
    grid->setContentsMargins({});
    grid->setHorizontalSpacing(kGap);
    grid->setVerticalSpacing(4);
    grid->addLayout(left, 0, 0);
    grid->addLayout(right, 0, 1);
    grid->addWidget(parts.prompt, 1, 0);
    grid->addWidget(parts.response, 1, 1);
    grid->setColumnStretch(0, 2);
    grid->setColumnStretch(1, 3);
    grid->setRowStretch(1, 1);
    return parts;
}

void SampleDetail::show_sample(const app::Sample* sample) {
    open(sample != nullptr ? sample->id : QString());
}

void SampleDetail::open(const QString& id) {
    wanted_ = id;
    asking_.reset();
    slow_.stop();
    if (id.isEmpty()) return show_full(nullptr, "Select a row to read it in full.");
    asking_ = std::make_unique<QObject>();
    if (!shown_ || shown_->sample.id != id) slow_.start(kSlowAnswerMs);
    const auto settle = [this](const app::SharedSample& full, const QString& failure) {
        slow_.stop();
        asking_.reset();
        show_full(full, failure);
    };
    app::ask_full_sample(
        run_.sample_service(), asking_.get(), id,
        [settle](const app::SharedSample& full) { settle(full, {}); },
        [settle](const QString& why) { settle(nullptr, "This sample cannot be read. " + why); });
}

void SampleDetail::show_full(const app::SharedSample& full, const QString& in_its_place) {
    shown_ = full;
    const bool is_pair = full && full->sample.is_of_pair();
    const bool has_passes = full && full->sample.other_pass;
    const bool generated = full && full->sample.origin == app::Origin::Generated;
    pair_->setVisible(is_pair);
    passes_[0].box->setVisible(!is_pair);
    passes_[1].box->setVisible(has_passes);
    follow_->setVisible(generated && full->sample.held_out);
    try_->setVisible(generated);
    layout()->activate();  // so that the texts scroll at their final height
    side_->show_sample(full);
    if (is_pair) {
        pair_->show_pair(*full);
        return bar_->take_charge_of(pair_->texts());
    }
    const size_t own = has_passes && full->sample.pass != 0 ? 1 : 0;
    show_pass(passes_.at(own), full.get(), has_passes);
    QList<TokenText*> texts{passes_.at(own).response};
    if (has_passes) {
        const Pass& other = passes_.at(1 - own);
        show_pass(other, full->counterpart.get(), true);
        if (!full->counterpart) {
            other.prompt->set_text(full->sample.other_pass->prompt);
            other.response->set_response(full->sample.other_pass->response);
        }
        texts << other.response;
    }
    passes_.at(own).response->setPlaceholderText(full ? "The response is empty." : in_its_place);
    bar_->take_charge_of(texts);
}

void SampleDetail::show_pass(const Pass& pass, const app::FullSample* record, bool of_two) {
    const app::FullSample none;
    const app::FullSample& full = record != nullptr ? *record : none;
    const app::Sample& sample = full.sample;
    pass.title->setText(!of_two ? "Prompt" : &pass == passes_.data() ? "First prompt" : "Second prompt");
    pass.response_title->setText(sample.origin == app::Origin::Example ? "Given text" : "Response");
    pass.prompt->set_prompt(sample.prompt, !sample.user_message.isEmpty());
    pass.response->set_response(sample.response, full.tokens);
    pass.response->setPlaceholderText("The response is empty.");
    pass.selected->setVisible(of_two && record == shown_.get());
    pass.scored->setVisible(of_two && record != nullptr);
    pass.trained->setVisible(of_two && record != nullptr);
    pass.scored->set_mark(sample.reward
                              ? Mark{Glyph::Check, Tone::Good, "scored " + app::figure(sample.reward)}
                              : Mark{Glyph::Hollow, Tone::Muted, "not scored"});
    pass.trained->set_mark(sample.advantage ? Mark{Glyph::Check, Tone::Good, "trained"}
                                            : Mark{Glyph::Hollow, Tone::Muted, "not trained"});
}

}  // namespace reins::ui
