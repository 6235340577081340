#include "engine/rollout/scheduler.h"

#include <algorithm>
#include <stdexcept>

#include "schema/ranks/token_budget.h"

namespace reins {
namespace {

// A sequence is admitted only if all running sequences can grow by this much, so that it is not preempted
// immediately.
constexpr int64_t kHeadroomTokens = 64;

bool begins_group(std::span<const GenerationRequest> requests, size_t i) {
    return i == 0 || requests[i].prompt != requests[i - 1].prompt;
}

}  // namespace

PoolNeeds pool_needs(std::span<const GenerationRequest> requests, int64_t max_rows) {
    int64_t longest = 0;
    int64_t all = 0;
    for (size_t i = 0; i < requests.size(); ++i) {
        const int64_t prompt = pages_for(std::ssize(requests[i].prompt) - 1);
        longest = std::max(longest, prompt + pages_for(requests[i].max_new_tokens));
        all += (begins_group(requests, i) ? prompt : 0) + pages_for(requests[i].max_new_tokens);
    }
    return {longest, std::max(longest, all * max_rows / std::max(max_rows, std::ssize(requests)))};
}

Scheduler::Scheduler(std::span<const GenerationRequest> requests, int64_t pages, int64_t max_rows)
    : max_rows_(max_rows) {
    if (pages < pool_needs(requests, max_rows).longest)
        throw std::invalid_argument("The KV pool cannot hold the longest sequence.");
    for (size_t i = 0; i < requests.size(); ++i) {
        if (begins_group(requests, i)) prompts_.push_back({std::ssize(requests[i].prompt) - 1});
        waiting_.push_back(std::ssize(sequences_));
        sequences_.push_back({std::ssize(prompts_) - 1, requests[i].max_new_tokens});
    }
    for (auto page = static_cast<int>(pages); page > kScratchPage; --page) free_.push_back(page);
}

int64_t Scheduler::missing_pages(const Sequence& sequence, int64_t steps) {
    return std::max<int64_t>(0, pages_for(std::min(sequence.max_new_tokens, sequence.generated + steps)) -
                                    std::ssize(sequence.pages));
}

void Scheduler::allocate_pages(std::vector<int>& pages, int64_t count) {
    for (; count > 0; --count, free_.pop_back()) pages.push_back(free_.back());
}

void Scheduler::free_sequence(int64_t sequence) {
    const auto free_pages = [&](std::vector<int>& pages) {
        free_.insert(free_.end(), pages.rbegin(), pages.rend());
        pages.clear();
    };
    free_pages(sequences_[sequence].pages);
    if (Prompt& prompt = prompts_[sequences_[sequence].prompt]; --prompt.ref_count == 0)
        free_pages(prompt.pages);
    std::erase(running_, sequence);
}

std::vector<Scheduler::Admission> Scheduler::schedule(int64_t steps) {
    for (size_t row = 0; row < running_.size();) {
        Sequence& sequence = sequences_[running_[row]];
        if (const int64_t missing = missing_pages(sequence, steps); missing <= std::ssize(free_)) {
            allocate_pages(sequence.pages, missing);
            ++row;
        } else {
            waiting_.push_front(running_.back());
            free_sequence(running_.back());
        }
    }
    // Admit at least a quarter of `max_rows` at once, since each prefill reads all the weights.
    const bool should_admit =
        max_rows_ - std::ssize(running_) >= std::min(std::ssize(waiting_), max_rows_ / 4);
    return should_admit ? admit(steps) : std::vector<Admission>();
}

std::vector<Scheduler::Admission> Scheduler::admit(int64_t steps) {
    const int64_t ahead = std::max(steps, kHeadroomTokens);
    int64_t headroom = 0;
    for (const int64_t sequence : running_) headroom += missing_pages(sequences_[sequence], ahead);
    std::vector<Admission> admitted;
    for (; !waiting_.empty() && std::ssize(running_) < max_rows_; waiting_.pop_front()) {
        Sequence& sequence = sequences_[waiting_.front()];
        Prompt& prompt = prompts_[sequence.prompt];
        const int64_t for_prompt = prompt.ref_count == 0 ? pages_for(prompt.length) : 0;
        if (for_prompt + missing_pages(sequence, ahead) + headroom > std::ssize(free_)) break;
        allocate_pages(prompt.pages, for_prompt);
        allocate_pages(sequence.pages, missing_pages(sequence, steps));
        headroom += missing_pages(sequence, ahead);
        admitted.push_back({running_.emplace_back(waiting_.front()), prompt.ref_count++ == 0});
    }
    return admitted;
}

std::vector<int> Scheduler::pages_of(int64_t sequence) const {
    const Sequence& entry = sequences_[sequence];
    std::vector<int> pages = prompts_[entry.prompt].pages;
    pages.insert(pages.end(), entry.pages.begin(), entry.pages.end());
    return pages;
}

int64_t Scheduler::slot_of(int64_t sequence, int64_t position) const {
    const Sequence& entry = sequences_[sequence];
    const Prompt& prompt = prompts_[entry.prompt];
    const int64_t offset = position < prompt.length ? position : position - prompt.length;
    return (position < prompt.length ? prompt.pages : entry.pages).at(offset / kPageTokens) * kPageTokens +
           offset % kPageTokens;
}

}  // namespace reins
