// The flags that filter and sort a run's samples, shared by `reins samples` and `reins rescore`.
#pragma once

#include <map>

#include "analysis/index/sample_index.h"

namespace CLI {
class App;
}

namespace reins {

class SampleQueryFlags {
public:
    void add_flags(CLI::App& command);

    // The filter, order and limit as a request to the sample service. Throws InputError.
    Json request() const;
    // Indexes as much of the run as the selection needs, and warns about damaged lines.
    index::SampleNumbers choose(index::SampleIndex& samples) const;
    // Indexes the entire run, calls `work` inside SampleIndex::read(), and warns about damaged lines.
    void with_full_index(index::SampleIndex& samples, const std::function<void()>& work) const;

private:
    index::SampleNumbers apply_row_limits(const index::SampleNumbers& ordered) const;
    void refuse_unknown_names(const index::Catalog& catalog) const;

    std::optional<std::string> filter_;
    std::map<std::string, std::optional<std::string>> strings_;  // keyed by filter field, like ranges_
    std::map<std::string, std::optional<std::string>> ranges_;
    std::vector<std::string> rewards_;
    std::vector<std::string> columns_;
    std::optional<std::string> sort_;
    bool descending_ = false;
    std::vector<std::string> rows_;
    int every_ = 1;
    std::optional<int> limit_;
};

// Parses N, LOW:HIGH, LOW: or :HIGH into a filter's range. Throws InputError.
Json range_from_flag(const std::string& flag, const std::string& text);

}  // namespace reins
