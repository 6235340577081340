#include "app/inspect/eval_prompts.h"

#include "app/backend/reply_fields.h"
#include "app/samples/sample_service.h"

namespace reins::app {
namespace {

constexpr size_t kPromptsPerPage = 1000;

std::vector<EvalPrompt> to_eval_prompts(const Json& reply) {
    std::vector<EvalPrompt> prompts;
    for (const Json& each : json_at(reply, "prompts")) {
        prompts.push_back({each.at("prompt_key"), string_at(each, "set"), string_at(each, "gist"),
                           number_at<int>(each, "last_step").value_or(0),
                           number_from_json(json_at(each, "first_reward")),
                           number_from_json(json_at(each, "last_reward"))});
    }
    return prompts;
}

}  // namespace

EvalPrompts::EvalPrompts(SampleService& service, QObject* parent) : QObject(parent), service_(service) {
    connect(&service, &SampleService::summary_changed, this, &EvalPrompts::refresh);
    connect(&service, &SampleService::rewound, this, [this] {
        request_context_.reset();
        eval_samples_ = -1;
        refresh();
    });
    refresh();
}

void EvalPrompts::refresh() {
    stale_ = request_context_ != nullptr;
    if (stale_) return;
    request_context_ = std::make_unique<QObject>();
    incoming_.clear();
    const auto compare = [this](const Json& reply) {
        const int64_t eval_samples = number_at(reply, "facts.held_out").value_or(0);
        const bool awaits_index = eval_samples == 0 && json_at(reply, "indexing") == Json(true);
        if (eval_samples != eval_samples_ && !awaits_index) return fetch_page(eval_samples);
        request_context_.reset();
        if (stale_) refresh();
    };
    service_.query(request_context_.get(), {{"ask", "facts"}}, compare,
                   [this](const QString& why) { fail(why); });
}

void EvalPrompts::fetch_page(int64_t eval_samples) {
    const auto on_page = [this, eval_samples](const std::vector<EvalPrompt>& page) {
        incoming_.insert(incoming_.end(), page.begin(), page.end());
        if (page.size() == kPromptsPerPage) return fetch_page(eval_samples);
        request_context_.reset();
        eval_samples_ = eval_samples;
        all_ = std::exchange(incoming_, {});
        emit changed();
        if (stale_) refresh();
    };
    service_.query(request_context_.get(),
                   {{"ask", "prompts"}, {"offset", incoming_.size()}, {"limit", kPromptsPerPage}},
                   &to_eval_prompts, on_page, [this](const QString& why) { fail(why); });
}

void EvalPrompts::fail(const QString& why) {
    request_context_.reset();
    emit failed(why);
}

}  // namespace reins::app
