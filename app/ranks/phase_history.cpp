#include "app/ranks/phase_history.h"

#include <algorithm>

namespace reins::app {

void PhaseHistory::add(const std::vector<RankStatus>& ranks) {
    ranks_.resize(std::max(ranks_.size(), ranks.size()));
    for (size_t rank = 0; rank < ranks.size(); ++rank) {
        const std::vector<PhaseSpan>& latest = ranks[rank].heartbeat.timeline;
        if (latest.empty()) continue;
        std::deque<PhaseSpan>& kept = ranks_[rank];
        while (!kept.empty() && kept.back().start >= latest.front().start) kept.pop_back();
        kept.insert(kept.end(), latest.begin(), latest.end());
        while (kept.size() > kMaxSpansPerRank) kept.pop_front();
    }
}

const std::deque<PhaseSpan>& PhaseHistory::spans(int rank) const {
    static const std::deque<PhaseSpan> none;
    return rank >= 0 && rank < std::ssize(ranks_) ? ranks_[rank] : none;
}

double PhaseHistory::end() const {
    double latest = 0;
    for (const std::deque<PhaseSpan>& kept : ranks_) {
        if (!kept.empty()) latest = std::max(latest, kept.back().start + kept.back().seconds);
    }
    return latest;
}

double PhaseHistory::start_of_last(size_t count) const {
    double earliest = end();
    for (const std::deque<PhaseSpan>& kept : ranks_) {
        if (!kept.empty())
            earliest = std::min(earliest, kept[kept.size() - std::min(count, kept.size())].start);
    }
    return earliest;
}

double PhaseHistory::wait_fraction(int rank, double from, double to) const {
    double waited = 0;
    for (const PhaseSpan& span : spans(rank)) {
        // A span does not record when it waited. Assume at its end, where ranks usually synchronize.
        const double stop = span.start + span.seconds;
        waited += std::max(0.0, std::min(stop, to) - std::max(stop - span.waited, from));
    }
    return to > from ? waited / (to - from) : 0;
}

}  // namespace reins::app
