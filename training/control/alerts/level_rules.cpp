#include <fmt/format.h>

#include <algorithm>

#include "control/alerts/rules.h"

namespace reins {

std::optional<Sign> kl_runaway(const Traces& run, const AlertSettings& settings) {
    const std::optional<double> kl = run.now("kl/sequence");
    if (!kl || !settings.kl_limit || *kl <= *settings.kl_limit) return std::nullopt;
    return Sign{
        "kl/sequence", "algorithm.kl.coef",
        fmt::format("KL is running away: {:.1f} nats a response, over the limit of {:g}{}. The reward "
                    "pays more than the distance from the starting model costs. Raise "
                    "algorithm.kl.coef, or lower optimizer.lr.",
                    *kl, *settings.kl_limit,
                    settings.kl_target ? fmt::format(" for a target of {:g}", *settings.kl_target) : "")};
}

std::optional<Sign> kl_negative(const Traces& run, const AlertSettings& settings) {
    const std::optional<double> kl = run.now("kl/sequence");
    if (!kl || !settings.kl_negative || *kl >= -*settings.kl_negative) return std::nullopt;
    const std::string seen = fmt::format("KL is negative: {:.1f} nats a response.", *kl);
    if (settings.sampling_limit.empty()) {
        return Sign{"kl/sequence", "batch.prompts",
                    seen +
                        " With sampling from the whole policy, that is noise from too few samples. Raise "
                        "batch.prompts."};
    }
    return Sign{
        "kl/sequence", settings.sampling_limit,
        fmt::format("{} Responses are not drawn from the whole policy, which can then earn from the KL "
                    "penalty. Turn {} off.",
                    seen, settings.sampling_limit)};
}

std::optional<Sign> first_ratio_off(const Traces& run, const AlertSettings& settings) {
    const char* metric = "policy/first_ratio_error";
    const std::optional<double> error = run.now(metric);
    if (!error || !settings.first_ratio || *error <= *settings.first_ratio) return std::nullopt;
    return Sign{
        metric, settings.in_float32 ? "optimizer.lr" : "policy.precision",
        fmt::format("The first update's ratio is not 1: it is off by {:.2g}, over the {:g} allowed for "
                    "rounding. Sampling and training disagree on probabilities, {}",
                    *error, *settings.first_ratio,
                    settings.in_float32 ? "as when the weights have grown extreme. Lower optimizer.lr."
                                        : "most likely by rounding. Set policy.precision to float32.")};
}

// A group that is solved every time is a success, until hardly any other is left.
std::optional<Sign> no_spread(const Traces& run, const AlertSettings& settings) {
    constexpr double nearly_all = 0.9;
    const std::optional<double> flat = run.now("group/no_spread");
    if (!flat || !settings.no_spread) return std::nullopt;
    const double unsolved = *flat - run.now("group/solved").value_or(0);
    const bool too_hard = unsolved > *settings.no_spread + 1e-9;
    if (!too_hard && *flat <= std::max(nearly_all, *settings.no_spread)) return std::nullopt;
    return Sign{
        "group/no_spread", too_hard ? "batch.samples_per_prompt" : "data.train",
        fmt::format("{:.0f}% of the groups have no spread in their rewards, and teach nothing. {}",
                    100 * *flat,
                    too_hard ? "The prompts are too hard or too easy, or the reward is too coarse. Raise "
                               "batch.samples_per_prompt, or set algorithm.resample."
                             : "The policy has solved these prompts. Give data.train harder ones.")};
}

// A model that continues text never ends by itself, and that is no fault.
std::optional<Sign> cut_off(const Traces& run, const AlertSettings& settings) {
    const char* metric = "response/truncated";
    const std::optional<double> share = run.now(metric);
    if (!share || !settings.cut_off || *share <= *settings.cut_off) return std::nullopt;
    const double at_first = run[metric].value(0);
    if (!settings.asks_for_end && at_first > 0.5) return std::nullopt;
    const std::string seen =
        fmt::format("{:.0f}% of the responses are cut off by the length limit", 100 * *share);
    if (at_first > *settings.cut_off) {
        return Sign{metric, "generation.max_new_tokens",
                    seen +
                        ". The rewards see unfinished texts, since the limit is too low for the task. Raise "
                        "generation.max_new_tokens."};
    }
    return Sign{metric, "algorithm.missing_end_penalty",
                fmt::format("{}, up from {:.0f}%. The rewards likely pay for going on. Raise "
                            "algorithm.missing_end_penalty, or generation.max_new_tokens.",
                            seen, 100 * at_first)};
}

}  // namespace reins
