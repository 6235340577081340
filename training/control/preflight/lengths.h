// The distribution of row lengths, in tokens.
#pragma once

#include <cstdint>
#include <map>

#include "schema/replies/check_reply.h"

namespace reins {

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
