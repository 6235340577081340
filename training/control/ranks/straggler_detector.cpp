#include "control/ranks/straggler_detector.h"

#include <fmt/format.h>

#include <algorithm>

namespace reins {
namespace {

constexpr int kSteadySteps = 4;
constexpr double kSlowerBy = 1.3;
constexpr double kMinLagSeconds = 0.1;  // below this, it is the scheduler's noise

// The median of the other ranks.
StepWork median_work(std::vector<StepWork> ranks, size_t without) {
    ranks.erase(ranks.begin() + static_cast<std::ptrdiff_t>(without));
    std::ranges::sort(ranks, {}, &StepWork::seconds);
    return ranks[ranks.size() / 2];
}

// A rank that got more tokens, or more groups to score, may take proportionally longer.
bool lags_behind(const StepWork& own, const StepWork& typical) {
    const auto ratio = [&](int64_t StepWork::*amount) {
        return static_cast<double>(own.*amount) / static_cast<double>(std::max<int64_t>(1, typical.*amount));
    };
    return own.seconds > kSlowerBy * std::max({1.0, ratio(&StepWork::tokens), ratio(&StepWork::scored)}) *
                             typical.seconds &&
           own.seconds - typical.seconds > kMinLagSeconds;
}

}  // namespace

void StragglerDetector::add_step(const std::vector<StepWork>& ranks) {
    if (ranks.size() < 2) return;
    lags_.resize(ranks.size());
    for (size_t rank = 0; rank < ranks.size(); ++rank) {
        const StepWork typical = median_work(ranks, rank);
        Lag& lag = lags_[rank];
        if (!lags_behind(ranks[rank], typical)) {
            // One good step clears a suspicion, and two clear an alarm.
            if (std::exchange(lag.kept_up, true) || lag.steps < kSteadySteps) lag = {};
            continue;
        }
        lag.kept_up = false;
        const double weight = 1.0 / std::min(++lag.steps, kSteadySteps);
        if (lag.recent.size() == kSteadySteps) lag.recent.erase(lag.recent.begin());
        lag.recent.push_back(ranks[rank].seconds - typical.seconds);
        std::vector<double> sorted = lag.recent;
        std::ranges::sort(sorted);
        lag.seconds = sorted[(sorted.size() - 1) / 2];
        lag.typical += weight * (typical.seconds - lag.typical);
    }

    const auto worst = std::ranges::max_element(
        lags_, {}, [](const Lag& lag) { return lag.steps >= kSteadySteps ? lag.seconds : 0; });
    const auto rank = static_cast<int>(worst - lags_.begin());
    if (!is_slow(rank)) return diagnosis_.reset();
    if (diagnosis_ && is_slow(diagnosis_->rank.value()) && worst->seconds < 2 * reported_seconds_ &&
        reported_seconds_ < 2 * worst->seconds)
        return;
    reported_seconds_ = worst->seconds;
    diagnosis_ = {
        rank,
        fmt::format(
            "Rank {} is steadily slower, which costs {:.1f} s per step: its work takes {:.1f} s, and the "
            "others' {:.1f} s. Look for a slow reward, another process on its device, or thermal throttling.",
            rank, worst->seconds, worst->typical + worst->seconds, worst->typical)};
}

bool StragglerDetector::is_slow(int rank) const {
    return rank < std::ssize(lags_) && lags_[rank].steps >= kSteadySteps;
}

}  // namespace reins
