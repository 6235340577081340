// The distribution of row lengths, in tokens.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace reins {

struct Histogram {
    int64_t width = 1;  // bin i starts at length i × width
    std::vector<int64_t> counts;
};

class Lengths {
public:
    void add(int64_t length, int64_t times = 1) { counts_[length] += times; }

    bool empty() const { return counts_.empty(); }
    int64_t count() const;
    int64_t longest() const { return empty() ? 0 : counts_.rbegin()->first; }
    double mean() const;
    // A high estimate of the total tokens of `samples` random rows, of which up to `repeats` are the same
    // row.
    double pessimistic_sum(double samples, double repeats) const;
    Histogram histogram() const;

private:
    std::map<int64_t, int64_t> counts_;
};

}  // namespace reins
