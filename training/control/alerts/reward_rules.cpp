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

// A tenth of the run, so that a slow change shows in a long one.
size_t stretch_of(size_t steps) {
    return std::max<size_t>(3, steps / 10);
}

// Between the stretches that end at two steps. Empty if they would overlap.
std::optional<Shift> shift_between(const Trace& trace, int earlier, int later) {
    const size_t end = trace.count_up_to(later);
    const size_t width = stretch_of(end);
    const size_t earlier_end = std::max(width, trace.count_up_to(earlier));
    if (earlier_end + width > end) return std::nullopt;
    // Steps are not independent and a long run is tested often, so more steps shrink the error only so far.
    const double share = std::max(0.5, std::sqrt(2 / static_cast<double>(width)));
    return Shift{trace.mean(earlier_end, width), trace.mean(end, width),
                 share * trace.noise(earlier_end - width, end)};
}

std::string hacking_seen(const Shift& reward, int since, const std::string& other, const Shift& fall) {
    return fmt::format(
        "The reward may be hacked: since step {} it rose from {:.3g} to {:.3g}, while {} fell from {:.3g} to "
        "{:.3g}.",
        since, reward.from, reward.to, other, fall.from, fall.to);
}

std::optional<Sign> watched_reward_falls(const Traces& run, const WeighedReward& watched, double errors) {
    const std::string metric = "reward/" + watched.name;
    if (!run.now(metric)) return std::nullopt;
    const Trace& trace = run[metric];
    // A shift that is small beside the differences between samples does not change what the policy says.
    const double least_fall = run.now(std::string(kSpreadPrefix) + watched.name).value_or(0) / 2;
    const size_t width = stretch_of(trace.size());
    for (size_t end = width; end + width <= trace.size(); end += width) {
        const int since = trace.step(end - 1);
        const std::optional<Shift> fall = shift_between(trace, since, run.step());
        const std::optional<Shift> reward = shift_between(run["reward/mean"], since, run.step());
        if (!fall || !reward || !fall->falls_by(errors) || !reward->rises_by(errors) ||
            fall->from - fall->to < least_fall)
            continue;
        return Sign{
            metric, "rewards",
            fmt::format("{} The policy has likely found a way to earn that you did not intend. Look at "
                        "the rising phrases, and fork with mended rewards.",
                        hacking_seen(*reward, since, "the watched reward " + watched.name, *fall))};
    }
    return std::nullopt;
}

// Judges the latest evaluation, so the sign stays until the next.
std::optional<Sign> held_out_reward_falls(const Traces& run, const std::string& metric,
                                          const std::string& set, double errors) {
    constexpr size_t most_compared = 50;
    const Trace& trace = run[metric];
    const Trace& training = run["reward/mean"];
    const Trace& stated_errors = run[metric.substr(0, metric.rfind('/')) + "/stderr"];
    // Where a job records no error, an evaluation is taken to be as noisy as a step.
    const auto error_at = [&](size_t i) {
        return stated_errors.at_step(trace.step(i)).value_or(training.noise(0, training.size()));
    };
    const size_t last = trace.size() - 1;
    for (size_t i = 0; i < last; i += 1 + last / most_compared) {
        const Shift fall{trace.value(i), trace.value(last), std::hypot(error_at(i), error_at(last))};
        if (!fall.falls_by(errors)) continue;
        const std::optional<Shift> reward = shift_between(training, trace.step(i), trace.step(last));
        if (!reward || !reward->rises_by(errors)) continue;
        const std::string other = "the held-out reward" + (set.empty() ? "" : " of " + set);
        return Sign{metric, "rewards",
                    hacking_seen(*reward, trace.step(i), other, fall) +
                        " The policy has likely found a way to earn that works only in training. Look at the "
                        "rising phrases, and fork with mended rewards or more data.",
                    true};
    }
    return std::nullopt;
}

}  // namespace

// Rewards with `when` score different samples, and so do not compete. Nor is one outweighed that the policy
// has come to meet, as a format soon is.
std::optional<Sign> dominant_reward(const Traces& run, const AlertSettings& settings) {
    if (!settings.dominant_reward) return std::nullopt;
    struct Part {
        const WeighedReward* reward;
        double variance;
        bool has_settled;
    };
    std::vector<Part> parts;
    double total = 0;
    for (const WeighedReward& reward : settings.rewards) {
        const std::string metric = std::string(kSpreadPrefix) + reward.name;
        const std::optional<double> spread = run.now(metric);
        if (!spread || reward.weight == 0 || !reward.scores_all) continue;
        const Trace& trace = run[metric];
        const size_t first = std::min<size_t>(3, trace.size());
        parts.push_back(
            {&reward, std::pow(reward.weight * *spread, 2), *spread <= trace.mean(first, first) / 2});
        total += parts.back().variance;
    }
    std::ranges::stable_sort(parts, std::greater(), &Part::variance);
    if (parts.size() < 2 || parts.front().variance <= *settings.dominant_reward * total) return std::nullopt;
    const auto outweighed =
        std::find_if(parts.begin() + 1, parts.end(), [](const Part& part) { return !part.has_settled; });
    if (outweighed == parts.end()) return std::nullopt;
    const WeighedReward& top = *parts.front().reward;
    return Sign{
        std::string(kSpreadPrefix) + top.name, top.key + ".weight",
        fmt::format("The reward {} outweighs the rest, with {:.0f}% of the variance. Its scale is so much "
                    "larger that {} hardly steers the policy. Make {}.weight smaller.",
                    top.name, 100 * parts.front().variance / total, outweighed->reward->name, top.key)};
}

std::optional<Sign> reward_hacking(const Traces& run, const AlertSettings& settings) {
    if (!settings.reward_hacking) return std::nullopt;
    for (const auto& entry : run.all()) {
        if (!entry.first.starts_with(kEvalPrefix)) continue;
        const MetricName name = parse_metric_name(entry.first);
        if (name.measure != "reward/mean") continue;
        if (auto sign = held_out_reward_falls(run, entry.first, name.set, *settings.reward_hacking))
            return sign;
    }
    for (const WeighedReward& reward : settings.rewards) {
        if (reward.weight != 0 || !reward.more_is_better) continue;
        if (auto sign = watched_reward_falls(run, reward, *settings.reward_hacking)) return sign;
    }
    return std::nullopt;
}

}  // namespace reins
