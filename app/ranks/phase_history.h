// Each rank's phases over time. A status holds only the latest few, so this class accumulates them.
#pragma once

#include <deque>
#include <vector>

#include "schema/records/status.h"

namespace reins::app {

inline constexpr size_t kMaxSpansPerRank = 1000;

class PhaseHistory {
public:
    void add(const std::vector<RankStatus>& ranks);

    // Oldest first. Empty for a rank that has reported none.
    const std::deque<PhaseSpan>& spans(int rank) const;
    // The end of the latest span of any rank, in Unix seconds. 0 if there are no spans.
    double end() const;
    // The earliest start among the last `count` spans of each rank.
    double start_of_last(size_t count) const;
    // The fraction of the time from `from` to `to` that the rank spent waiting inside its phases.
    double wait_fraction(int rank, double from, double to) const;

private:
    std::vector<std::deque<PhaseSpan>> ranks_;
};

}  // namespace reins::app
