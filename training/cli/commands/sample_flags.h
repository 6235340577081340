// The flags that choose and order a run's samples, which `samples` and `rescore` share, and what they come
// to.
#pragma once

#include <map>

#include "analysis/index/sample_index.h"

namespace CLI {
class App;
}

namespace reins {

class SampleChoice {
public:
    void add_flags(CLI::App& command);

    // The filter, the order and the limit, as a request to the service has them. Throws InputError.
    Json request() const;
    // Indexes as much of the run as that takes, and warns of damaged lines.
    index::SampleNumbers choose(index::SampleIndex& samples) const;
    // Indexes all of it likewise, and then does `work` within SampleIndex::read().
    void with_whole_index(index::SampleIndex& samples, const std::function<void()>& work) const;

private:
    index::SampleNumbers thinned(const index::SampleNumbers& ordered) const;
    void refuse_unknown_names(const index::Catalog& catalog) const;

    std::optional<std::string> filter_;
    std::map<std::string, std::optional<std::string>> texts_;  // by the filter's field, as are the ranges
    std::map<std::string, std::optional<std::string>> ranges_;
    std::vector<std::string> columns_;
    std::optional<std::string> sort_;
    bool descending_ = false;
    std::vector<std::string> rows_;
    int every_ = 1;
    std::optional<int> limit_;
};

// N, LOW:HIGH, LOW: or :HIGH as a filter has it. Throws InputError.
Json range_from_flag(const std::string& flag, const std::string& text);

}  // namespace reins
