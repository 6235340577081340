#include <fmt/format.h>

#include <algorithm>

#include "control/alerts/rules.h"

namespace reins {

std::optional<Symptom> kl_runaway(const MetricTraces& run, const AlertSettings& settings) {
    const std::optional<double> kl = run.now("kl/sequence");
    if (!kl || !settings.kl_limit || *kl <= *settings.kl_limit) return std::nullopt;
    return Symptom{
        "kl/sequence", "algorithm.kl.coef",
        fmt::format("KL is running away: {:.1f} nats per response, over the limit of {:g}{}. The reward "
                    "outweighs the KL penalty. Raise "
                    "algorithm.kl.coef, or lower optimizer.lr.",
                    *kl, *settings.kl_limit,
                    settings.kl_target ? fmt::format(" for a target of {:g}", *settings.kl_target) : "")};
}

std::optional<Symptom> kl_negative(const MetricTraces& run, const AlertSettings& settings) {
    const std::optional<double> kl = run.now("kl/sequence");
    if (!kl || !settings.kl_negative || *kl >= -*settings.kl_negative) return std::nullopt;
    const std::string observation = fmt::format("KL is negative: {:.1f} nats per response.", *kl);
    if (settings.sampling_limit.empty()) {
        return Symptom{
            "kl/sequence", "batch.prompts",
            observation +
                " Sampling uses the policy's full distribution, so this is noise from too few samples. Raise "
                "batch.prompts."};
    }
    return Symptom{"kl/sequence", settings.sampling_limit,
                   fmt::format("{} Responses are sampled from a truncated distribution, so the policy can "
                               "exploit the KL penalty. Turn {} off.",
                               observation, settings.sampling_limit)};
}

std::optional<Symptom> first_ratio_off(const MetricTraces& run, const AlertSettings& settings) {
    const char* metric = "policy/first_ratio_error";
    const std::optional<double> error = run.now(metric);
    if (!error || !settings.first_ratio || *error <= *settings.first_ratio) return std::nullopt;
    return Symptom{
        metric, settings.in_float32 ? "optimizer.lr" : "policy.precision",
        fmt::format("The first update's ratio is not 1: it is off by {:.2g}, over the {:g} allowed for "
                    "rounding. Sampling and training disagree on probabilities, {}",
                    *error, *settings.first_ratio,
                    settings.in_float32
                        ? "as when the weights have grown extreme. Lower optimizer.lr."
                        : "most likely because of rounding. Set policy.precision to float32.")};
}

// A group that is always solved is a success, until almost no other groups are left.
std::optional<Symptom> no_spread(const MetricTraces& run, const AlertSettings& settings) {
    constexpr double nearly_all = 0.9;
    const std::optional<double> tied = run.now("group/no_spread");
    if (!tied || !settings.no_spread) return std::nullopt;
    const double unsolved = *tied - run.now("group/solved").value_or(0);
    const bool too_hard = unsolved > *settings.no_spread + 1e-9;
    if (!too_hard && *tied <= std::max(nearly_all, *settings.no_spread)) return std::nullopt;
    return Symptom{
        "group/no_spread", too_hard ? "batch.samples_per_prompt" : "data.train",
        fmt::format("{:.0f}% of the groups have identical rewards for all responses, so they give no "
                    "learning signal. {}",
                    100 * *tied,
                    too_hard ? "The prompts are too hard or too easy, or the reward is too coarse. Raise "
                               "batch.samples_per_prompt, or set algorithm.resample."
                             : "The policy has solved these prompts. Add harder ones to data.train.")};
}

// A base model that continues text never ends by itself, and that is expected.
std::optional<Symptom> cut_off(const MetricTraces& run, const AlertSettings& settings) {
    const char* metric = "response/truncated";
    const std::optional<double> fraction = run.now(metric);
    if (!fraction || !settings.cut_off || *fraction <= *settings.cut_off) return std::nullopt;
    const double at_first = run[metric].value(0);
    if (!settings.expects_eos && at_first > 0.5) return std::nullopt;
    const std::string observation =
        fmt::format("{:.0f}% of the responses are truncated by the length limit", 100 * *fraction);
    if (at_first > *settings.cut_off) {
        return Symptom{
            metric, "generation.max_new_tokens",
            observation +
                ". The rewards see unfinished texts, since the limit is too low for the task. Raise "
                "generation.max_new_tokens."};
    }
    return Symptom{metric, "algorithm.missing_end_penalty",
                   fmt::format("{}, up from {:.0f}%. The rewards likely favour longer responses. Raise "
                               "algorithm.missing_end_penalty, or generation.max_new_tokens.",
                               observation, 100 * at_first)};
}

}  // namespace reins
