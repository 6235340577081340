#include "app/inspect/prompt_history.h"

#include "app/run/record_parsing.h"
#include "app/samples/sample_service.h"

namespace reins::app {
namespace {

constexpr size_t kEntriesPerPage = 1000;

}  // namespace

PromptHistory::PromptHistory(SampleService& service, index::ListedPrompt prompt)
    : service_(service), prompt_(std::move(prompt)) {
    connect(&service, &SampleService::summary_changed, this, &PromptHistory::fetch_page);
    connect(&service, &SampleService::rewound, this, [this] {
        request_context_.reset();
        entries_.clear();
        counts_.clear();
        rewards_ = {};
        loaded_ = in_any_set_ = false;
        emit changed();
        fetch_page();
    });
    fetch_page();
}

void PromptHistory::fetch_page() {
    stale_ = request_context_ != nullptr;
    if (stale_) return;
    request_context_ = std::make_unique<QObject>();
    Json filter = {{"split", "eval"}, {"prompt_key", prompt_.key}};
    if (!in_any_set_) filter["set"] = prompt_.set.value_or("");
    service_.query(
        request_context_.get(),
        index::PageRequest{.filter = filter, .offset = std::ssize(entries_), .limit = kEntriesPerPage},
        [](const index::PageReply& reply) {
            Page page{.is_partial = reply.progress.indexing};
            for (const Json& row : reply.rows) {
                const Sample sample = to_sample(row);
                page.entries.push_back({sample.id, sample.step, sample.reward, sample.response});
            }
            return page;
        },
        [this](const Page& page) { on_page(page); },
        [this](const QString& why) {
            request_context_.reset();
            emit failed(why);
        });
}

void PromptHistory::on_page(const Page& page) {
    request_context_.reset();
    for (const Entry& entry : page.entries) {
        entries_[{entry.step, counts_[entry.step]++}] = entry;
        rewards_.add(entry.step, entry.reward);
    }
    if (entries_.empty() && !page.is_partial && !std::exchange(in_any_set_, true)) return fetch_page();
    const bool was_loaded = std::exchange(loaded_, loaded_ || !page.is_partial);
    if (stale_ || page.entries.size() == kEntriesPerPage) fetch_page();
    if (!page.entries.empty() || loaded_ != was_loaded) emit changed();
}

}  // namespace reins::app
