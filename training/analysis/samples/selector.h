// Filters and sorts samples. Caches the last few results, and extends them as the run grows.
#pragma once

#include <list>

#include "analysis/index/sample_index.h"
#include "analysis/samples/filter.h"

namespace reins::index {

// Use it within SampleIndex::read().
class Selector {
public:
    explicit Selector(SampleIndex& index) : index_(index) {}

    SampleNumbers select(Filter filter, const Order& order = {});

private:
    struct Matches {
        Filter key;
        size_t chunks_seen = 0;
        SampleNumbers samples;
    };
    struct Ranked {
        double number = 0;  // NaN goes last
        SampleNumber sample = 0;
        uint32_t text = 0;  // where its size and bytes start in `texts`
    };
    struct Ranking {
        std::pair<Filter, Order> key;
        std::vector<Ranked> ranked;
        std::string texts = std::string(1, '\0');
    };

    const SampleNumbers& matches(const Filter& filter);
    SampleNumbers with_entry_fields(const Filter& filter, const ChunkRange& range) const;
    SampleNumbers with_columns(const Filter& filter, const SampleNumbers& samples) const;
    SampleNumbers with_rewards(const Filter& filter, const SampleNumbers& samples) const;
    SampleNumbers with_outcome(const Filter& filter, const SampleNumbers& samples) const;
    SampleNumbers with_text(const Search& search, const SampleNumbers& samples) const;
    void extend(Ranking& ranking, std::span<const SampleNumber> more) const;

    SampleIndex& index_;
    int64_t generation_ = 0;
    std::list<Matches> matches_;
    std::list<Ranking> rankings_;
};

}  // namespace reins::index
