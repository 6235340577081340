#include "ui/samples/sample_detail.h"

#include <QGridLayout>

#include "app/checkpoints/checkpoint_list.h"
#include "app/run/attached_run.h"
#include "app/samples/sample_service.h"
#include "app/widgets/formatting.h"
#include "ui/conversation/conversation_text.h"
#include "ui/inspect/chat_window.h"
#include "ui/inspect/follow_window.h"
#include "ui/rewards/group_window.h"
#include "ui/samples/pair_texts.h"
#include "ui/samples/sample_side_panel.h"
#include "ui/tokens/token_bar.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/state_badge.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {
namespace {

constexpr int kPassHeading = 24;
// The previous sample stays this long, so that stepping through the table does not cause flicker.
constexpr int kSlowReplyMs = 200;

}  // namespace

SampleDetail::SampleDetail(app::AttachedRun& run)
    : run_(run),
      group_(make_button("Compare group", "quiet")),
      follow_(make_button("Follow", "quiet")),
      chat_(make_button("Chat…", "quiet")),
      passes_{make_pass(0), make_pass(1)},
      pair_(new PairTexts),
      side_(new SampleSidePanel),
      bar_(new TokenBar) {
    group_->setObjectName("compare group");
    group_->setToolTip("See all responses to this prompt side by side, with their rewards (Ctrl+G)");
    group_->setShortcut(QKeySequence("Ctrl+G"));
    follow_->setObjectName("follow prompt");
    follow_->setToolTip("See the response to this prompt at each evaluation (Ctrl+H)");
    chat_->setObjectName("chat with prompt");
    chat_->setToolTip("Send this prompt to a checkpoint and to the reference model (Ctrl+T)");
    QVBoxLayout* texts = make_column(nullptr, {}, 6);
    for (const PassWidgets& pass : passes_) texts->addWidget(pass.box, 1);
    texts->addWidget(pair_, 1);
    QHBoxLayout* row = make_row(nullptr, {}, kGap);
    row->addLayout(texts, 1);
    row->addWidget(side_);
    QVBoxLayout* column = make_column(this, {}, 6);
    column->addLayout(row, 1);
    column->addWidget(bar_);
    chain_tab_order(column, follow_);

    loading_timer_.setSingleShot(true);
    connect(&loading_timer_, &QTimer::timeout, this, [this] { show_full(nullptr, "Reading the sample…"); });
    connect(side_, &SampleSidePanel::sample_requested, this, &SampleDetail::open);
    connect(group_, &QPushButton::clicked, this, [this] {
        if (shown_) new GroupWindow(run_, shown_->sample.id, this);
    });
    connect(follow_, &QPushButton::clicked, this, [this] { FollowWindow::open(run_, this, shown_); });
    connect(chat_, &QPushButton::clicked, this, [this] { ChatWindow::open(run_, this, shown_); });
    // The record of the other pass, or of the pair's other text, may arrive after the selected one.
    connect(&run.sample_service(), &app::SampleService::samples_added, this, [this] {
        if (shown_ && !shown_->counterpart && (shown_->sample.other_pass || shown_->sample.is_in_pair()) &&
            !request_context_)
            open(requested_id_);
    });
    connect(&run.sample_service(), &app::SampleService::rewound, this, [this] { open(requested_id_); });
    open({});
}

SampleDetail::PassWidgets SampleDetail::make_pass(int pass) {
    const auto make_badge = [pass](const QString& name) {
        auto* badge = new StateBadge({Icon::Dot, ColorRole::Accent, name}, StateBadge::Shape::Pill);
        badge->setObjectName(app::format_pass(pass) + ' ' + name);
        badge->setFont(scaled_font(0.92));
        return badge;
    };
    const PassWidgets parts{.box = new QWidget,
                            .title = make_label({}, "strong"),
                            .response_title = make_label({}, "strong"),
                            .selected = make_badge("selected"),
                            .scored = make_badge("scored"),
                            .trained = make_badge("trained"),
                            .prompt = new LongText(pass == 0 ? "Prompt" : "Second prompt"),
                            .response = new ConversationText(pass == 0 ? "Response" : "Second response")};
    parts.title->setFixedHeight(kPassHeading);
    QHBoxLayout* left = make_row(nullptr, {}, 4);
    left->addWidget(parts.title);
    left->addWidget(parts.selected);
    left->addStretch();
    if (pass == 0) {
        left->addWidget(follow_);
        left->addWidget(chat_);
    }
    QHBoxLayout* right = make_row(nullptr, {}, 6);
    right->addWidget(parts.response_title, 1);
    right->addWidget(parts.scored);
    right->addWidget(parts.trained);
    if (pass == 0) right->addWidget(group_);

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
    requested_id_ = id;
    request_context_.reset();
    loading_timer_.stop();
    if (id.isEmpty()) return show_full(nullptr, "Select a row to read it in full.");
    request_context_ = std::make_unique<QObject>();
    if (!shown_ || shown_->sample.id != id) loading_timer_.start(kSlowReplyMs);
    const auto finish = [this](const app::SharedSample& full, const QString& failure) {
        loading_timer_.stop();
        request_context_.reset();
        show_full(full, failure);
    };
    app::request_full_sample(
        run_.sample_service(), request_context_.get(), id,
        [finish](const app::SharedSample& full) { finish(full, {}); },
        [finish](const QString& error) { finish(nullptr, "This sample cannot be read. " + error); });
}

void SampleDetail::show_full(const app::SharedSample& full, const QString& placeholder) {
    shown_ = full;
    const bool is_pair = full && full->sample.is_in_pair();
    const bool has_passes = full && full->sample.other_pass;
    const bool generated = full && full->sample.origin == app::Origin::Generated;
    pair_->setVisible(is_pair);
    passes_[0].box->setVisible(!is_pair);
    passes_[1].box->setVisible(has_passes);
    follow_->setVisible(generated && full->sample.is_eval);
    chat_->setVisible(generated && app::can_chat(run_));
    group_->setVisible(generated && full->group.size() > 1);
    layout()->activate();  // so that the texts scroll at their final height
    side_->show_sample(full);
    if (is_pair) {
        pair_->show_pair(*full);
        return bar_->set_texts(pair_->texts());
    }
    const size_t own = has_passes && full->sample.pass != 0 ? 1 : 0;
    show_pass(passes_.at(own), full.get(), has_passes);
    QList<TokenText*> texts{passes_.at(own).response};
    if (has_passes) {
        const PassWidgets& other = passes_.at(1 - own);
        show_pass(other, full->counterpart.get(), true);
        if (!full->counterpart) {
            other.prompt->set_text(full->sample.other_pass->prompt);
            other.response->set_response(full->sample.other_pass->response);
        }
        texts << other.response;
    }
    passes_.at(own).response->setPlaceholderText(full ? "The response is empty." : placeholder);
    bar_->set_texts(texts);
    if (const app::SampleFilter& filter = run_.samples().filter();
        filter.field != app::SearchField::Prompt && filter.field != app::SearchField::Columns)
        passes_.at(own).response->reveal(filter.text);
}

void SampleDetail::show_pass(const PassWidgets& pass, const app::FullSample* record, bool has_two_passes) {
    const app::FullSample none;
    const app::FullSample& full = record != nullptr ? *record : none;
    const app::Sample& sample = full.sample;
    pass.title->setText(!has_two_passes           ? "Prompt"
                        : &pass == passes_.data() ? "First prompt"
                                                  : "Second prompt");
    pass.response_title->setText(sample.origin == app::Origin::Example ? "Target text"
                                 : sample.conversation                 ? "Episode"
                                                                       : "Response");
    if (record != nullptr)
        static_cast<QGridLayout*>(pass.box->layout())->setColumnStretch(1, sample.conversation ? 5 : 3);
    pass.prompt->set_prompt(sample.prompt, !sample.user_message.isEmpty());
    pass.response->set_response(sample.response, full.tokens, sample.conversation);
    pass.response->setPlaceholderText("The response is empty.");
    pass.selected->setVisible(has_two_passes && record == shown_.get());
    pass.scored->setVisible(has_two_passes && record != nullptr);
    pass.trained->setVisible(has_two_passes && record != nullptr);
    pass.scored->set_badge(
        sample.reward ? Badge{Icon::Check, ColorRole::Good, "scored " + app::format_number(sample.reward)}
                      : Badge{Icon::Hollow, ColorRole::Muted, "not scored"});
    pass.trained->set_badge(sample.advantage ? Badge{Icon::Check, ColorRole::Good, "trained"}
                                             : Badge{Icon::Hollow, ColorRole::Muted, "not trained"});
}

}  // namespace reins::ui
