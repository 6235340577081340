#include "app/inspect/prompt_history.h"

#include "app/backend/reply_fields.h"
#include "app/samples/sample_service.h"

namespace reins::app {
namespace {

constexpr size_t kAnswersAtOnce = 1000;

}  // namespace

PromptTrail::PromptTrail(SampleService& service, HeldOutPrompt prompt)
    : service_(service), prompt_(std::move(prompt)) {
    connect(&service, &SampleService::progressed, this, &PromptTrail::read_on);
    connect(&service, &SampleService::rewound, this, [this] {
        asking_.reset();
        answers_.clear();
        counts_.clear();
        rewards_ = {};
        read_ = in_any_set_ = false;
        emit changed();
        read_on();
    });
    read_on();
}

void PromptTrail::read_on() {
    stale_ = asking_ != nullptr;
    if (stale_) return;
    asking_ = std::make_unique<QObject>();
    Json filter = {{"split", "eval"}, {"prompt_key", prompt_.key}};
    if (!in_any_set_) filter["set"] = prompt_.set.toStdString();
    service_.ask(
        asking_.get(),
        {{"ask", "page"}, {"filter", filter}, {"offset", answers_.size()}, {"limit", kAnswersAtOnce}},
        [](const Json& reply) {
            Page page{.is_partial = part_at(reply, "indexing") == Json(true)};
            for (const Json& row : part_at(reply, "rows")) {
                page.answers.push_back({text_at(row, "id"), number_at<int>(row, "step").value_or(0),
                                        number_from_json(part_at(row, "reward")), text_at(row, "response")});
            }
            return page;
        },
        [this](const Page& page) { take(page); },
        [this](const QString& why) {
            asking_.reset();
            emit failed(why);
        });
}

void PromptTrail::take(const Page& page) {
    asking_.reset();
    for (const Answer& answer : page.answers) {
        answers_[{answer.step, counts_[answer.step]++}] = answer;
        rewards_.add(answer.step, answer.reward);
    }
    if (answers_.empty() && !page.is_partial && !std::exchange(in_any_set_, true)) return read_on();
    const bool was_read = std::exchange(read_, read_ || !page.is_partial);
    if (stale_ || page.answers.size() == kAnswersAtOnce) read_on();
    if (!page.answers.empty() || read_ != was_read) emit changed();
}

}  // namespace reins::app
