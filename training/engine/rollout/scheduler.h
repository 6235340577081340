// Decides which sequences decode, and allocates their pages in the KV pool. It holds no tensors.
//
// A prompt is cached once, except for its last token. That token is each sequence's first decode input,
// so every response token, including the first, comes from a decode step.
#pragma once

#include <map>
#include <set>

#include "engine/rollout/rollout_engine.h"

namespace reins {

// The pool's first page belongs to no sequence. Padding rows and already cached tokens write to it.
inline constexpr int kScratchPage = 0;

// In pages, without the scratch page.
struct PoolNeeds {
    int64_t longest = 0;     // for the longest sequence at its limit
    int64_t full_batch = 0;  // for `max_rows` sequences, and all that may be parked, at their limits
};
PoolNeeds pool_needs(std::span<const SequenceBounds> bounds, int64_t max_rows);

// Sequences are numbered as they are added. Older ones go first, and are the last to lose their pages.
class Scheduler {
public:
    // A sequence that begins to run. Before it decodes, all its tokens but the last must be cached.
    struct Admission {
        int64_t sequence = 0;
        bool caches_prompt = false;  // its prompt's pages are new
        int64_t cached = 0;          // the tokens that its own pages already hold
    };

    // `longest` is the most pages that one sequence may use, and at most `pages`.
    Scheduler(int64_t pages, int64_t longest, int64_t max_rows);

    int64_t add(const Tokens& prompt, int max_new_tokens);
    // Allocates pages for `steps` more tokens of each running sequence, and then admits waiting sequences in
    // order. If the pool is full, it frees unused prompts, then sequences that are not running, and then
    // preempts. Some sequence runs afterwards, unless none was waiting or running.
    std::vector<Admission> schedule(int64_t steps);
    void add_token(int64_t sequence);
    // Takes a running sequence out of the batch. It keeps its pages until they are needed.
    void park(int64_t sequence);
    // These two are for a parked sequence. Its prompt stays cached after its release, for later sequences.
    void resume(int64_t sequence, int64_t appended, int max_new_tokens);
    void release(int64_t sequence);

    // The oldest first, so that a group's rows are adjacent.
    const std::set<int64_t>& running() const { return running_; }
    bool is_busy() const { return !running_.empty() || !waiting_.empty(); }

    // The number of tokens in the prompt's pages.
    int64_t prompt_length(int64_t sequence) const { return sequences_[sequence].prompt->length; }
    // The sequence's block table: its prompt's pages, then its own.
    std::vector<int> pages_of(int64_t sequence) const;
    int64_t slot_of(int64_t sequence, int64_t position) const;

private:
    struct Prompt {
        int64_t length = 0;
        std::vector<int> pages;
        int64_t ref_count = 0;  // sequences that have pages of their own
    };
    struct Sequence {
        Prompt* prompt = nullptr;
        // These count the tokens after the prompt.
        int64_t limit = 0;  // at the end of this turn
        int64_t length = 0;
        int64_t cached = 0;
        std::vector<int> pages;
    };

    static int64_t missing_pages(const Sequence& sequence, int64_t steps);
    void check_length(const Prompt& prompt, int64_t limit) const;
    void allocate_pages(std::vector<int>& pages, int64_t count);
    void free_pages(std::vector<int>& pages);
    void evict(int64_t sequence);
    bool free_unused_prompt(const Prompt* kept);
    bool make_room(int64_t sequence, int64_t pages);
    std::vector<Admission> admit(int64_t steps);

    int64_t longest_;
    int64_t max_rows_;
    std::map<Tokens, Prompt> prompts_;
    std::vector<Sequence> sequences_;
    std::vector<int> free_;  // a stack, so that a CPU rank touches few distinct pages
    std::set<int64_t> waiting_, running_, parked_;
    std::set<int64_t> evictable_;          // waiting or parked, with pages
    std::vector<Prompt*> unused_prompts_;  // with pages; the longest unused first
};

}  // namespace reins
