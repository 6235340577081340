// The entries of all indexed samples, in memory, and a summary of the run.
#pragma once

#include <deque>

#include "analysis/index/index_file.h"
#include "schema/replies/sample_replies.h"

namespace reins::index {

// The samples of one chunk.
struct ChunkRange {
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
    int64_t eval_samples = 0;
    int ranks = 0;
    std::optional<int> first_step;
    std::optional<int> last_step;
};

class Catalog {
public:
    // Loads the file's new chunks. Call it within a snapshot, which must stay open while blocks are read.
    void follow(const IndexFile& file);
    void clear();

    // Increases whenever indexed samples are dropped.
    int64_t generation() const { return generation_; }
    int64_t indexed_bytes() const { return last_.end; }
    SampleNumber size() const { return static_cast<SampleNumber>(entries_.size()); }
    const Entry& operator[](SampleNumber sample) const { return entries_[sample]; }
    const std::vector<ChunkRange>& chunk_ranges() const { return chunk_ranges_; }
    const Summary& summary() const { return summary_; }
    const RunTraits& traits() const { return traits_; }
    Measure measure() const;

    SampleNumbers of_step(int step) const;
    std::optional<SampleNumber> find(std::string_view id) const;

private:
    void update_traits(const Entry& entry);

    std::deque<Entry> entries_;
    std::vector<ChunkRange> chunk_ranges_;
    Summary summary_;
    RunTraits traits_;
    ChunkHeader last_;
    int64_t generation_ = 0;
};

// The entry's value of `measure`. A rejected sample's margin is NaN, so that a pair counts once.
double measure_value(const Entry& entry, Measure measure);

}  // namespace reins::index
