#include "control/ranks/straggler_detector.h"

#include <fmt/format.h>

#include <algorithm>

namespace reins {
namespace {

constexpr int kSteadySteps = 4;
constexpr double kSlowerBy = 1.3;
constexpr double kLeastLagSeconds = 0.1;  // below this, it is the scheduler's noise

// The middle one among the others.
Effort usual_effort(std::vector<Effort> ranks, size_t without) {
    ranks.erase(ranks.begin() + static_cast<std::ptrdiff_t>(without));
    std::ranges::sort(ranks, {}, &Effort::seconds);
    return ranks[ranks.size() / 2];
}

// A rank that got more of the batch, or of the groups to score, may take that much longer.
bool lags_behind(const Effort& own, const Effort& usual) {
    const auto share = [&](int64_t Effort::*amount) {
        return static_cast<double>(own.*amount) / static_cast<double>(std::max<int64_t>(1, usual.*amount));
    };
    return own.seconds >
               kSlowerBy * std::max({1.0, share(&Effort::tokens), share(&Effort::scored)}) * usual.seconds &&
           own.seconds - usual.seconds > kLeastLagSeconds;
}

}  // namespace

void Pace::add_step(const std::vector<Effort>& ranks) {
    if (ranks.size() < 2) return;
    lags_.resize(ranks.size());
    for (size_t rank = 0; rank < ranks.size(); ++rank) {
        const Effort usual = usual_effort(ranks, rank);
        Lag& lag = lags_[rank];
        if (!lags_behind(ranks[rank], usual)) {
            // One good step ends a suspicion, and two an alarm.
            if (std::exchange(lag.kept_up, true) || lag.steps < kSteadySteps) lag = {};
            continue;
        }
        lag.kept_up = false;
        const double weight = 1.0 / std::min(++lag.steps, kSteadySteps);
        if (lag.lately.size() == kSteadySteps) lag.lately.erase(lag.lately.begin());
        lag.lately.push_back(ranks[rank].seconds - usual.seconds);
        std::vector<double> sorted = lag.lately;
        std::ranges::sort(sorted);
        lag.seconds = sorted[(sorted.size() - 1) / 2];
        lag.usual += weight * (usual.seconds - lag.usual);
    }

    const auto worst = std::ranges::max_element(
        lags_, {}, [](const Lag& lag) { return lag.steps >= kSteadySteps ? lag.seconds : 0; });
    const auto rank = static_cast<int>(worst - lags_.begin());
    if (!is_slow(rank)) return diagnosis_.reset();
    if (diagnosis_ && is_slow(diagnosis_->rank.value()) && worst->seconds < 2 * told_seconds_ &&
        told_seconds_ < 2 * worst->seconds)
        return;
    told_seconds_ = worst->seconds;
    diagnosis_ = {
        rank, fmt::format(
                  "Rank {} is steadily slower, which costs {:.1f} s a step: its work takes {:.1f} s, and the "
                  "others' {:.1f} s. Look for a slow reward, another load on its device, or heat.",
                  rank, worst->seconds, worst->usual + worst->seconds, worst->usual)};
}

bool Pace::is_slow(int rank) const {
    return rank < std::ssize(lags_) && lags_[rank].steps >= kSteadySteps;
}

}  // namespace reins
