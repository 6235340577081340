#include "app/inspect/eval_prompts.h"

#include "app/samples/sample_service.h"

namespace reins::app {
namespace {

constexpr size_t kPromptsPerPage = 1000;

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
    const auto compare = [this](const index::FactsReply& reply) {
        const int64_t eval_samples = reply.summary.eval_samples;
        const bool awaits_index = eval_samples == 0 && reply.progress.indexing;
        if (eval_samples != eval_samples_ && !awaits_index) return fetch_page(eval_samples);
        request_context_.reset();
        if (stale_) refresh();
    };
    service_.query(request_context_.get(), index::FactsRequest(), kWholeReply, compare,
                   [this](const QString& why) { fail(why); });
}

void EvalPrompts::fetch_page(int64_t eval_samples) {
    const auto on_page = [this, eval_samples](const index::PromptsReply& reply) {
        const std::vector<index::ListedPrompt>& page = reply.prompts;
        incoming_.insert(incoming_.end(), page.begin(), page.end());
        if (page.size() == kPromptsPerPage) return fetch_page(eval_samples);
        request_context_.reset();
        eval_samples_ = eval_samples;
        all_ = std::exchange(incoming_, {});
        emit changed();
        if (stale_) refresh();
    };
    service_.query(request_context_.get(),
                   index::PromptsRequest{.offset = std::ssize(incoming_), .limit = kPromptsPerPage},
                   kWholeReply, on_page, [this](const QString& why) { fail(why); });
}

void EvalPrompts::fail(const QString& why) {
    request_context_.reset();
    emit failed(why);
}

}  // namespace reins::app
