// The entries of all indexed samples, in memory, and what they tell of the run.
#pragma once

#include <deque>

#include "analysis/index/index_file.h"

namespace reins::index {

enum class Measure { Reward, Margin, Loss };

// The samples of one chunk.
struct Stretch {
    int64_t chunk = 0;
    SampleNumber begin = 0;
    SampleNumber end = 0;
    int first_step = 0;
    int last_step = 0;
};

struct RunTraits {
    bool generations = false;
    bool examples = false;
    bool pairs = false;
    bool passes = false;
    bool rewards = false;
    bool kl = false;
    bool lengths = false;
    int64_t held_out = 0;
    int ranks = 0;
    std::optional<int> first_step;
    std::optional<int> last_step;
};

class Catalog {
public:
    // Takes up the file's new chunks. Call it under a snapshot, which must last while blocks are read.
    void follow(const IndexFile& file);
    void clear();

    // Rises whenever samples are taken back.
    int64_t generation() const { return generation_; }
    int64_t indexed_bytes() const { return last_.end; }
    SampleNumber size() const { return static_cast<SampleNumber>(entries_.size()); }
    const Entry& operator[](SampleNumber sample) const { return entries_[sample]; }
    const std::vector<Stretch>& stretches() const { return stretches_; }
    const Summary& summary() const { return summary_; }
    const RunTraits& traits() const { return traits_; }
    Measure measure() const;

    SampleNumbers of_step(int step) const;
    std::optional<SampleNumber> find(std::string_view id) const;

private:
    void take_note_of(const Entry& entry);

    std::deque<Entry> entries_;
    std::vector<Stretch> stretches_;
    Summary summary_;
    RunTraits traits_;
    ChunkMark last_;
    int64_t generation_ = 0;
};

// NaN for a rejected text's margin, so that a pair counts once.
double measured(const Entry& entry, Measure measure);

}  // namespace reins::index
