#include "engine/rollout/scheduler.h"

#include <algorithm>
#include <stdexcept>

#include "schema/ranks/token_budget.h"

namespace reins {
namespace {

// A sequence is admitted only if all running sequences can grow by this much, so that it is not preempted
// immediately.
constexpr int64_t kHeadroomTokens = 64;

}  // namespace

PoolNeeds pool_needs(std::span<const SequenceBounds> bounds, int64_t max_rows) {
    int64_t longest = 0;
    int64_t parked = 0;
    int64_t others = 0;
    for (const SequenceBounds& sequence : bounds) {
        const int64_t prompt = pages_for(sequence.prompt_tokens - 1);
        const int64_t response = pages_for(sequence.response_tokens);
        longest = std::max(longest, prompt + response);
        (sequence.keeps_cache ? parked : others) += (sequence.shares_prompt ? 0 : prompt) + response;
    }
    const int64_t count = std::ranges::count(bounds, false, &SequenceBounds::keeps_cache);
    return {longest, std::max(longest, parked + others * max_rows / std::max(max_rows, count))};
}

Scheduler::Scheduler(int64_t pages, int64_t longest, int64_t max_rows)
    : longest_(longest), max_rows_(max_rows) {
    if (pages < longest) throw std::invalid_argument("The KV pool cannot hold the longest sequence.");
    for (auto page = static_cast<int>(pages); page > kScratchPage; --page) free_.push_back(page);
}

void Scheduler::check_length(const Prompt& prompt, int64_t limit) const {
    if (pages_for(prompt.length) + pages_for(limit) > longest_)
        throw std::invalid_argument("A sequence is longer than its session's bounds.");
}

int64_t Scheduler::add(const Tokens& prompt, int max_new_tokens) {
    if (prompt.empty() || max_new_tokens < 1)
        throw std::invalid_argument("A request needs a prompt, and room for a token.");
    Prompt& shared = prompts_[prompt];
    shared.length = std::ssize(prompt) - 1;
    check_length(shared, max_new_tokens);
    sequences_.push_back({&shared, max_new_tokens});
    return *waiting_.insert(std::ssize(sequences_) - 1).first;
}

void Scheduler::add_token(int64_t sequence) {
    Sequence& entry = sequences_[sequence];
    entry.cached = ++entry.length;
}

void Scheduler::park(int64_t sequence) {
    running_.erase(sequence);
    parked_.insert(sequence);
    evictable_.insert(sequence);
}

void Scheduler::resume(int64_t sequence, int64_t appended, int max_new_tokens) {
    if (!parked_.contains(sequence) || max_new_tokens < 1)
        throw std::invalid_argument("Only a parked sequence with room for a token can be resumed.");
    Sequence& entry = sequences_[sequence];
    check_length(*entry.prompt, entry.length + appended + max_new_tokens);
    entry.length += appended;
    entry.limit = entry.length + max_new_tokens;
    waiting_.insert(parked_.extract(sequence));
}

void Scheduler::release(int64_t sequence) {
    if (parked_.erase(sequence) == 0) throw std::invalid_argument("Only a parked sequence can be released.");
    if (evictable_.contains(sequence)) evict(sequence);
}

int64_t Scheduler::missing_pages(const Sequence& sequence, int64_t steps) {
    return std::max<int64_t>(
        0, pages_for(std::min(sequence.limit, sequence.length + steps)) - std::ssize(sequence.pages));
}

void Scheduler::allocate_pages(std::vector<int>& pages, int64_t count) {
    for (; count > 0; --count, free_.pop_back()) pages.push_back(free_.back());
}

void Scheduler::free_pages(std::vector<int>& pages) {
    free_.insert(free_.end(), pages.rbegin(), pages.rend());
    pages.clear();
}

void Scheduler::evict(int64_t sequence) {
    Sequence& entry = sequences_[sequence];
    free_pages(entry.pages);
    entry.cached = 0;
    if (--entry.prompt->ref_count == 0) unused_prompts_.push_back(entry.prompt);
    evictable_.erase(sequence);
}

bool Scheduler::free_unused_prompt(const Prompt* kept) {
    const auto found =
        std::ranges::find_if(unused_prompts_, [&](const Prompt* prompt) { return prompt != kept; });
    if (found == unused_prompts_.end()) return false;
    free_pages((*found)->pages);
    unused_prompts_.erase(found);
    return true;
}

std::vector<Scheduler::Admission> Scheduler::schedule(int64_t steps) {
    for (auto row = running_.begin(); row != running_.end();) {
        Sequence& sequence = sequences_[*row];
        if (const int64_t missing = missing_pages(sequence, steps); missing <= std::ssize(free_)) {
            allocate_pages(sequence.pages, missing);
            ++row;
        } else if (free_unused_prompt(nullptr)) {
            continue;
        } else if (!evictable_.empty()) {
            evict(*evictable_.rbegin());
        } else {
            const int64_t newest = *running_.rbegin();
            if (*row == newest) ++row;
            evict(newest);
            waiting_.insert(running_.extract(newest));
        }
    }
    // Admit at least a quarter of `max_rows` at once, since each prefill reads all the weights.
    const bool should_admit =
        max_rows_ - std::ssize(running_) >= std::min(std::ssize(waiting_), max_rows_ / 4);
    return should_admit ? admit(steps) : std::vector<Admission>();
}

// Tries to have `pages` free for a waiting sequence. It evicts only newer sequences, so that two do not keep
// evicting each other, and only if that is enough. But if nothing runs, it evicts any.
bool Scheduler::make_room(int64_t sequence, int64_t pages) {
    while (pages > std::ssize(free_)) {
        if (free_unused_prompt(sequences_[sequence].prompt)) continue;
        int64_t available = std::ssize(free_);
        for (auto newer = evictable_.upper_bound(sequence); newer != evictable_.end(); ++newer)
            available += std::ssize(sequences_[*newer].pages);
        if (available < pages && !running_.empty()) return false;
        const auto newest = evictable_.rbegin();
        evict(*newest == sequence ? *std::next(newest) : *newest);
    }
    return true;
}

std::vector<Scheduler::Admission> Scheduler::admit(int64_t steps) {
    if (waiting_.empty()) return {};
    const int64_t ahead = std::max(steps, kHeadroomTokens);
    int64_t headroom = 0;
    for (const int64_t sequence : running_) headroom += missing_pages(sequences_[sequence], ahead);
    std::vector<Admission> admitted;
    while (!waiting_.empty() && std::ssize(running_) < max_rows_) {
        const int64_t id = *waiting_.begin();
        Sequence& sequence = sequences_[id];
        Prompt& prompt = *sequence.prompt;
        const int64_t for_prompt = pages_for(prompt.length) - std::ssize(prompt.pages);
        if (!make_room(id, for_prompt + missing_pages(sequence, ahead) + headroom)) break;
        if (evictable_.erase(id) == 0 && prompt.ref_count++ == 0) std::erase(unused_prompts_, &prompt);
        allocate_pages(prompt.pages, for_prompt);
        allocate_pages(sequence.pages, missing_pages(sequence, steps));
        headroom += missing_pages(sequence, ahead);
        running_.insert(waiting_.extract(id));
        admitted.push_back({id, for_prompt > 0, sequence.cached});
    }
    return admitted;
}

std::vector<int> Scheduler::pages_of(int64_t sequence) const {
    const Sequence& entry = sequences_[sequence];
    std::vector<int> pages = entry.prompt->pages;
    pages.insert(pages.end(), entry.pages.begin(), entry.pages.end());
    return pages;
}

int64_t Scheduler::slot_of(int64_t sequence, int64_t position) const {
    const Sequence& entry = sequences_[sequence];
    const Prompt& prompt = *entry.prompt;
    const int64_t offset = position < prompt.length ? position : position - prompt.length;
    return (position < prompt.length ? prompt.pages : entry.pages).at(offset / kPageTokens) * kPageTokens +
           offset % kPageTokens;
}

}  // namespace reins
