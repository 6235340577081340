#include "ui/samples/sample_detail.h"

#include <QGridLayout>
#include <QPlainTextEdit>

#include "app/attached_run.h"
#include "app/record_parsing.h"
#include "app/wording.h"
#include "ui/parts/basics.h"
#include "ui/parts/mark.h"
#include "ui/samples/pair_texts.h"
#include "ui/samples/sample_facts.h"

namespace reins::ui {
namespace {

constexpr int kPassHeading = 24;

}  // namespace

SampleDetail::SampleDetail(app::AttachedRun& run)
    : service_(run.sample_service()),
      passes_{make_pass(0), make_pass(1)},
      pair_(new PairTexts),
      title_(make_label({}, "strong")),
      facts_(new SampleFacts) {
    title_->setFixedHeight(kPassHeading);
    QVBoxLayout* texts = make_column(nullptr, {}, 6);
    for (const Pass& pass : passes_) texts->addWidget(pass.box, 1);
    texts->addWidget(pair_, 1);
    QVBoxLayout* facts = make_column(nullptr, {}, 4);
    facts->addWidget(title_);
    facts->addWidget(facts_);
    QHBoxLayout* row = make_row(this, {}, kGap);
    row->addLayout(texts, 1);
    row->addLayout(facts);
    show_sample(nullptr);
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
                     .prompt = make_text_view(pass == 0 ? "Prompt" : "Second prompt"),
                     .response = make_text_view(pass == 0 ? "Response" : "Second response")};
    parts.title->setFixedHeight(kPassHeading);
    QHBoxLayout* left = make_row();
    left->addWidget(parts.title);
    left->addWidget(parts.selected);
    left->addStretch();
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
    for (QPlainTextEdit* text : {parts.prompt, parts.response}) {
        const int column = text == parts.prompt ? 0 : 1;
        text->setMinimumHeight(44);
        grid->addWidget(text, 1, column);
        grid->setColumnStretch(column, 1);
    }
    return parts;
}

void SampleDetail::show_sample(const app::Sample* sample) {
    sample_ = sample != nullptr ? std::optional(*sample) : std::nullopt;
    other_.reset();
    service_.forget(ticket_);
    show_texts();
    if (sample == nullptr) return;
    ticket_ = service_.ask(this, {{"ask", "sample"}, {"sample", sample->id.toStdString()}}, [this](const Json& reply) {
        sample_ = app::to_sample(reply.at("record"));
        const Json other = reply.value(sample_->is_of_pair() ? "partner" : "other_pass", Json());
        if (other.is_object()) other_ = app::to_sample(other);
        show_texts();
    });
}

void SampleDetail::show_texts() {
    const app::Sample* sample = sample_ ? &*sample_ : nullptr;
    const app::Sample none;
    const app::Sample& shown = sample != nullptr ? *sample : none;
    std::array texts = {app::PassText{shown.prompt, shown.response},
                        shown.other_pass.value_or(app::PassText{})};
    // The columns have the other prompt without its chat template.
    if (other_) texts[1] = {other_->prompt, other_->response};
    if (shown.other_pass && shown.pass != 0) std::swap(texts[0], texts[1]);
    pair_->setVisible(shown.is_of_pair());
    passes_[0].box->setVisible(!shown.is_of_pair());
    passes_[1].box->setVisible(shown.other_pass.has_value());
    layout()->activate();  // so that the texts scroll at their final height
    for (size_t i = 0; i < passes_.size(); ++i) {
        const Pass& pass = passes_.at(i);
        pass.title->setText(!shown.other_pass ? "Prompt" : i == 0 ? "First prompt" : "Second prompt");
        pass.response_title->setText(shown.origin == app::Origin::Example ? "Given text" : "Response");
        pass.prompt->setPlainText(texts.at(i).prompt);
        // A chat opens with its template, and asks its question at the end.
        if (!shown.user_message.isEmpty()) pass.prompt->moveCursor(QTextCursor::End);
        pass.response->setPlainText(texts.at(i).response);
        pass.response->setPlaceholderText(sample != nullptr ? "The response is empty."
                                                            : "Select a row to read it in full.");
    }
    title_->setText(sample != nullptr ? "Sample " + shown.id : "Sample");
    facts_->show_sample(sample);
    show_marks();
}

void SampleDetail::show_marks() {
    const app::Sample* other = other_ ? &*other_ : nullptr;
    if (sample_ && sample_->is_of_pair()) pair_->show_pair(*sample_, other);
    const bool two_passes = sample_ && sample_->other_pass;
    for (size_t i = 0; i < passes_.size(); ++i) {
        const Pass& pass = passes_.at(i);
        const bool selected = two_passes && (sample_->pass == 0) == (i == 0);
        const app::Sample* record = !two_passes ? nullptr
                                    : selected  ? &*sample_ : other;
        pass.selected->setVisible(selected);
        pass.scored->setVisible(record != nullptr);
        pass.trained->setVisible(record != nullptr);
        if (record == nullptr) continue;
        pass.scored->set_mark(record->reward
                                  ? Mark{Glyph::Check, Tone::Good, "scored " + app::figure(record->reward)}
                                  : Mark{Glyph::Hollow, Tone::Muted, "not scored"});
        pass.trained->set_mark(record->advantage ? Mark{Glyph::Check, Tone::Good, "trained"}
                                                 : Mark{Glyph::Hollow, Tone::Muted, "not trained"});
    }
}

}  // namespace reins::ui
