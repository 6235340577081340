// Each rank's phases over time. A status has only the latest few, so they are gathered as they come.
#pragma once

#include <deque>
#include <vector>

#include "schema/records/status.h"

namespace reins::app {

inline constexpr size_t kMostSpans = 1000;  // for each rank

class PhaseHistory {
public:
    void add(const std::vector<RankStatus>& ranks);

    // Oldest first. Empty for a rank that has told none.
    const std::deque<PhaseSpan>& spans(int rank) const;
    // Where the latest span of any rank ends, in seconds since 1970. 0 while there is none.
    double end() const;
    // Where the last `count` spans of every rank have begun.
    double start_of_last(size_t count) const;
    // The share of the time between the two that the rank spent waiting inside its phases.
    double waiting_share(int rank, double from, double to) const;

private:
    std::vector<std::deque<PhaseSpan>> ranks_;
};

}  // namespace reins::app
