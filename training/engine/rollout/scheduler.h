// Decides which sequences decode, and allocates their pages in the KV pool. It holds no tensors.
//
// A prompt is cached once per group, except for its last token. That token is each sequence's first decode
// input, so every response token, including the first, comes from a decode step.
#pragma once

#include <deque>

#include "engine/rollout/rollout_engine.h"

namespace reins {

// The pool's first page belongs to no sequence. Padding rows and already cached tokens write to it.
inline constexpr int kScratchPage = 0;

// In pages, without the scratch page.
struct PoolNeeds {
    int64_t longest = 0;     // for the longest sequence at its limit
    int64_t full_batch = 0;  // for `max_rows` sequences at their limits
};
PoolNeeds pool_needs(std::span<const GenerationRequest> requests, int64_t max_rows);

// Sequences are identified by their request's index.
class Scheduler {
public:
    // A sequence that starts, or resumes after preemption. It needs a prefill before it decodes.
    struct Admission {
        int64_t sequence = 0;
        bool caches_prompt = false;  // no running sequence has its prompt cached
    };

    // `pages` must be enough for the longest sequence.
    Scheduler(std::span<const GenerationRequest> requests, int64_t pages, int64_t max_rows);

    // Allocates pages for `steps` more tokens of each running sequence, preempting the newest ones if the
    // pool is full. Then admits waiting sequences in order.
    std::vector<Admission> schedule(int64_t steps);
    void add_token(int64_t sequence) { ++sequences_[sequence].generated; }
    // Frees the sequence's pages, and its prompt's pages if no other sequence uses them.
    void free_sequence(int64_t sequence);

    const std::vector<int64_t>& running() const { return running_; }
    bool is_done() const { return running_.empty() && waiting_.empty(); }

    // The number of tokens in the prompt's pages.
    int64_t prompt_length(int64_t sequence) const { return prompts_[sequences_[sequence].prompt].length; }
    // The sequence's block table: its prompt's pages, then its own.
    std::vector<int> pages_of(int64_t sequence) const;
    int64_t slot_of(int64_t sequence, int64_t position) const;

private:
    struct Prompt {
        int64_t length = 0;
        std::vector<int> pages;
        int64_t ref_count = 0;  // running sequences that use it
    };
    struct Sequence {
        int64_t prompt = 0;
        int64_t max_new_tokens = 0;
        int64_t generated = 0;
        std::vector<int> pages;
    };

    static int64_t missing_pages(const Sequence& sequence, int64_t steps);
    void allocate_pages(std::vector<int>& pages, int64_t count);
    std::vector<Admission> admit(int64_t steps);

    int64_t max_rows_;
    std::vector<Prompt> prompts_;
    std::vector<Sequence> sequences_;
    std::vector<int> free_;  // a stack, so that a CPU rank touches few distinct pages
    std::deque<int64_t> waiting_;
    std::vector<int64_t> running_;  // the oldest first
};

}  // namespace reins
