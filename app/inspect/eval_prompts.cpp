#include "app/inspect/eval_prompts.h"

#include "app/backend/reply_fields.h"
#include "app/samples/sample_service.h"

namespace reins::app {
namespace {

constexpr size_t kPromptsAtOnce = 1000;

std::vector<HeldOutPrompt> to_held_out_prompts(const Json& reply) {
    std::vector<HeldOutPrompt> prompts;
    for (const Json& each : part_at(reply, "prompts")) {
        prompts.push_back({each.at("prompt_key"), text_at(each, "set"), text_at(each, "gist"),
                           number_at<int>(each, "last_step").value_or(0),
                           number_from_json(part_at(each, "first_reward")),
                           number_from_json(part_at(each, "last_reward"))});
    }
    return prompts;
}

}  // namespace

HeldOutPrompts::HeldOutPrompts(SampleService& service, QObject* parent) : QObject(parent), service_(service) {
    connect(&service, &SampleService::progressed, this, &HeldOutPrompts::refresh);
    connect(&service, &SampleService::rewound, this, [this] {
        asking_.reset();
        held_out_ = -1;
        refresh();
    });
    refresh();
}

void HeldOutPrompts::refresh() {
    stale_ = asking_ != nullptr;
    if (stale_) return;
    asking_ = std::make_unique<QObject>();
    arriving_.clear();
    const auto compare = [this](const Json& reply) {
        const int64_t held_out = number_at(reply, "facts.held_out").value_or(0);
        const bool may_come = held_out == 0 && part_at(reply, "indexing") == Json(true);
        if (held_out != held_out_ && !may_come) return read_on(held_out);
        asking_.reset();
        if (stale_) refresh();
    };
    service_.ask(asking_.get(), {{"ask", "facts"}}, compare, [this](const QString& why) { fail(why); });
}

void HeldOutPrompts::read_on(int64_t held_out) {
    const auto take = [this, held_out](const std::vector<HeldOutPrompt>& page) {
        arriving_.insert(arriving_.end(), page.begin(), page.end());
        if (page.size() == kPromptsAtOnce) return read_on(held_out);
        asking_.reset();
        held_out_ = held_out;
        all_ = std::exchange(arriving_, {});
        emit changed();
        if (stale_) refresh();
    };
    service_.ask(asking_.get(), {{"ask", "prompts"}, {"offset", arriving_.size()}, {"limit", kPromptsAtOnce}},
                 &to_held_out_prompts, take, [this](const QString& why) { fail(why); });
}

void HeldOutPrompts::fail(const QString& why) {
    asking_.reset();
    emit failed(why);
}

}  // namespace reins::app
