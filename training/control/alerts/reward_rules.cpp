#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "control/alerts/rules.h"
#include "schema/records/metrics.h"

namespace reins {
namespace {

struct Shift {
    double from = 0;
    double to = 0;
    double error = 0;  // the standard error of their difference

    bool rises_by(double errors) const { return to - from > errors * error + 1e-9 * std::abs(from); }
    bool falls_by(double errors) const { return Shift{to, from, error}.rises_by(errors); }
};

// A tenth of the run, so that a slow change is visible in a long run.
size_t window_size(size_t steps) {
    return std::max<size_t>(3, steps / 10);
}

// Compares the windows that end at two steps. Empty if they would overlap.
std::optional<Shift> shift_between(const MetricTrace& trace, int earlier, int later) {
    const size_t end = trace.count_up_to(later);
    const size_t window = window_size(end);
    const size_t earlier_end = std::max(window, trace.count_up_to(earlier));
    if (earlier_end + window > end) return std::nullopt;
    // Steps are correlated and a long run is tested often, so the standard error has a floor.
    const double error_scale = std::max(0.5, std::sqrt(2 / static_cast<double>(window)));
    return Shift{trace.mean(earlier_end, window), trace.mean(end, window),
                 error_scale * trace.noise(earlier_end - window, end)};
}

std::string describe_hacking(const Shift& reward, int since, const std::string& other, const Shift& fall) {
    return fmt::format(
        "The reward may be hacked: since step {} it rose from {:.3g} to {:.3g}, while {} fell from {:.3g} to "
        "{:.3g}.",
        since, reward.from, reward.to, other, fall.from, fall.to);
}

std::optional<Symptom> watched_reward_falls(const MetricTraces& run, const WeightedReward& watched,
                                            double errors) {
    const std::string metric = "reward/" + watched.name;
    if (!run.now(metric)) return std::nullopt;
    const MetricTrace& trace = run[metric];
    // A shift that is small compared with the variation between samples does not reflect a change in the
    // responses.
    const double min_fall = run.now(std::string(kRewardStdPrefix) + watched.name).value_or(0) / 2;
    const size_t window = window_size(trace.size());
    for (size_t end = window; end + window <= trace.size(); end += window) {
        const int since = trace.step(end - 1);
        const std::optional<Shift> fall = shift_between(trace, since, run.step());
        const std::optional<Shift> reward = shift_between(run["reward/mean"], since, run.step());
        if (!fall || !reward || !fall->falls_by(errors) || !reward->rises_by(errors) ||
            fall->from - fall->to < min_fall)
            continue;
        return Symptom{
            metric, "rewards",
            fmt::format("{} The policy has likely found an exploit that you did not intend. Look at "
                        "the rising phrases, and fork with fixed rewards.",
                        describe_hacking(*reward, since, "the watched reward " + watched.name, *fall))};
    }
    return std::nullopt;
}

// Tests the latest evaluation, so the symptom persists until the next one.
std::optional<Symptom> eval_reward_falls(const MetricTraces& run, const std::string& metric,
                                         const std::string& set, double errors) {
    constexpr size_t max_compared = 50;
    const MetricTrace& trace = run[metric];
    const MetricTrace& training = run["reward/mean"];
    const MetricTrace& recorded_errors = run[metric.substr(0, metric.rfind('/')) + "/stderr"];
    // If a job records no standard error, an evaluation is assumed to be as noisy as a training step.
    const auto error_at = [&](size_t i) {
        return recorded_errors.at_step(trace.step(i)).value_or(training.noise(0, training.size()));
    };
    const size_t last = trace.size() - 1;
    for (size_t i = 0; i < last; i += 1 + last / max_compared) {
        const Shift fall{trace.value(i), trace.value(last), std::hypot(error_at(i), error_at(last))};
        if (!fall.falls_by(errors)) continue;
        const std::optional<Shift> reward = shift_between(training, trace.step(i), trace.step(last));
        if (!reward || !reward->rises_by(errors)) continue;
        const std::string other = "the eval reward" + (set.empty() ? "" : " of " + set);
        return Symptom{metric, "rewards",
                       describe_hacking(*reward, trace.step(i), other, fall) +
                           " The policy has likely found an exploit that works only in training. Look at the "
                           "rising phrases, and fork with fixed rewards or more data.",
                       true};
    }
    return std::nullopt;
}

}  // namespace

// Rewards with `when` score different samples, so they do not compete. A reward that the policy has learned
// to satisfy, such as a format reward, does not count as outweighed.
std::optional<Symptom> dominant_reward(const MetricTraces& run, const AlertSettings& settings) {
    if (!settings.dominant_reward) return std::nullopt;
    struct Contribution {
        const WeightedReward* reward;
        double variance;
        bool has_converged;
    };
    std::vector<Contribution> contributions;
    double total = 0;
    for (const WeightedReward& reward : settings.rewards) {
        const std::string metric = std::string(kRewardStdPrefix) + reward.name;
        const std::optional<double> deviation = run.now(metric);
        if (!deviation || reward.weight == 0 || !reward.scores_all) continue;
        const MetricTrace& trace = run[metric];
        const size_t first = std::min<size_t>(3, trace.size());
        contributions.push_back(
            {&reward, std::pow(reward.weight * *deviation, 2), *deviation <= trace.mean(first, first) / 2});
        total += contributions.back().variance;
    }
    std::ranges::stable_sort(contributions, std::greater(), &Contribution::variance);
    if (contributions.size() < 2 || contributions.front().variance <= *settings.dominant_reward * total)
        return std::nullopt;
    const auto outweighed =
        std::find_if(contributions.begin() + 1, contributions.end(),
                     [](const Contribution& contribution) { return !contribution.has_converged; });
    if (outweighed == contributions.end()) return std::nullopt;
    const WeightedReward& top = *contributions.front().reward;
    return Symptom{
        std::string(kRewardStdPrefix) + top.name, top.key + ".weight",
        fmt::format("The reward {} outweighs the rest, with {:.0f}% of the variance. Its scale is so much "
                    "larger that {} hardly steers the policy. Make {}.weight smaller.",
                    top.name, 100 * contributions.front().variance / total, outweighed->reward->name,
                    top.key)};
}

std::optional<Symptom> reward_hacking(const MetricTraces& run, const AlertSettings& settings) {
    if (!settings.reward_hacking) return std::nullopt;
    for (const auto& entry : run.all()) {
        if (!entry.first.starts_with(kEvalPrefix)) continue;
        const MetricName name = parse_metric_name(entry.first);
        if (name.measure != "reward/mean") continue;
        if (auto symptom = eval_reward_falls(run, entry.first, name.set, *settings.reward_hacking))
            return symptom;
    }
    for (const WeightedReward& reward : settings.rewards) {
        if (reward.weight != 0 || !reward.more_is_better) continue;
        if (auto symptom = watched_reward_falls(run, reward, *settings.reward_hacking)) return symptom;
    }
    return std::nullopt;
}

}  // namespace reins
