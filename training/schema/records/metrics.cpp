#include "schema/records/metrics.h"

#include <algorithm>

namespace reins {

const std::vector<Metric>& metrics() {
    // clang-format off
    static const std::vector<Metric> table = {
        {"reward/mean", "Reward", "", "The mean of the weighted sum of rewards, before scaling and penalties.",
         "rising, with the held-out reward"},
        {"reward/std", "Reward spread", "", "The reward's standard deviation over the step's samples.", "above 0"},
        {"reward/stderr", "Reward's standard error", "",
         "Of the mean reward of a held-out set. A change of less than about three may be noise.", ""},
        {"reward/cut", "Reward texts cut", "texts",
         "Texts past a reward model's limit. Each lost tokens from its start.", "0"},
        {"reward/failed", "Failed scores", "scores",
         "Times that a reward ran out of time or gave no score. The reward's fallback says what follows.", "0"},
        {"reward/unscored", "Unscored samples", "samples",
         "Samples that ended up with no reward. They are left out of training.", "0"},
        {"kl/sequence", "KL", "nats/sequence",
         "Log-probability under the policy less that under the starting model, summed over a response.",
         "0 at first, then positive and near its target"},
        {"kl/token", "KL per token", "nats/token", "The same difference, as a mean over response tokens.",
         "positive"},
        {"kl/coef", "KL coefficient", "", "The price of a nat of KL in this step.", ""},
        {"loss/total", "Loss", "", "What the optimizer lowers, with all its terms, as a mean over updates.", ""},
        {"loss/policy", "Policy loss", "", "The clipped surrogate.", "slightly below 0"},
        {"loss/value", "Value loss", "", "Half the clipped squared error of the value head.", "falling"},
        {"loss/kl", "KL in the loss", "nats/token", "GRPO's k3 estimate, before its coefficient.", "small"},
        {"preference/accuracy", "Preference accuracy", "of pairs",
         "Pairs whose chosen text has the higher reward. A tie counts half.", "rising, also when held out"},
        {"preference/margin", "Preference margin", "", "The chosen text's reward less the rejected one's.", "rising"},
        {"preference/chosen", "Chosen reward", "",
         "The model's score, or in DPO beta times the log-ratio to the starting model.", "not far below 0 in DPO"},
        {"preference/rejected", "Rejected reward", "", "The same for the rejected text.", "below the chosen"},
        {"group/no_spread", "Groups with no spread", "of groups",
         "Groups whose scores are all equal, and so teach nothing.", "under 0.5"},
        {"group/solved", "Solved groups", "of groups",
         "Groups with no spread because every sample has the step's best reward.", "rising"},
        {"group/resampled", "Groups replaced", "groups", "Groups with no spread that new prompts replaced.", ""},
        {"data/epoch", "Epoch", "", "How often the training rows have been gone through.", ""},
        {"policy/entropy", "Entropy", "nats/token", "Of the policy's next-token distribution.", "falling slowly"},
        {"policy/clip_fraction", "Clip fraction", "of tokens", "Tokens whose gain the policy clip held back.",
         "under 0.3"},
        {"policy/dual_clip_fraction", "Dual-clip fraction", "of tokens",
         "Tokens whose loss the dual clip capped, where it is on.", "near 0"},
        {"policy/first_ratio_error", "First-ratio error", "",
         "The largest |ratio − 1| between the sampler and a step's first update.",
         "under 0.001 in float32, under 0.5 in bfloat16"},
        {"grad/norm", "Gradient norm", "", "Before clipping, as a mean over the step's updates.", "steady"},
        {"grad/skipped", "Skipped updates", "updates", "Updates left out because the gradient was not finite.", "0"},
        {"optimizer/lr", "Learning rate", "", "The rate used in this step.", ""},
        {"prompt/cut", "Prompts cut", "prompts", "Prompts, of either pass, that lost text to fit their limit.", "0"},
        {"response/length", "Response length", "tokens", "The mean, with the end token.", "steady"},
        {"response/truncated", "Cut off", "of responses", "Responses that reached the length limit.",
         "low, where the task expects an end"},
        {"response/repetition", "Repetition", "of text",
         "Runs of 8 bytes that also stand in the 400 bytes before them, over up to 64 responses.", "steady"},
        {"response/masked", "Left out as cut off", "responses", "Responses that algorithm.mask_truncated left out.",
         "few"},
        {"response/preempted", "Pre-empted", "responses",
         "Responses that had to leave a full KV cache, and were computed again. It costs time only, and is left out when 0.",
         "few"},
        {"time/step", "Step time", "s", "The whole step, without evaluation and saving.", "steady"},
        {"time/generate", "Generation time", "s", "Sampling the responses, on the slowest rank.", ""},
        {"time/reward", "Reward time", "s", "Scoring the responses, on the slowest rank. A server's time beside the reference pass is left out.", ""},
        {"time/reference", "Reference time", "s",
         "Log-probabilities under the starting model, and the policy's where the sampler's do not serve, on the slowest rank.", ""},
        {"time/update", "Update time", "s", "All epochs of forward, backward and optimizer.", ""},
        {"time/tokens_per_second", "Throughput", "tokens/s", "Response tokens over the step's time.", "steady"},
    };
    // clang-format on
    return table;
}

bool is_metric_group(std::string_view word) {
    return std::ranges::any_of(metrics(), [&](const Metric& metric) {
        return metric.name.substr(0, metric.name.find('/')) == word;
    });
}

MetricName parse_metric_name(std::string_view name) {
    if (!name.starts_with(kEvalPrefix)) return {.measure = std::string(name)};
    name.remove_prefix(kEvalPrefix.size());
    const size_t slash = name.find('/');
    if (slash == std::string_view::npos || is_metric_group(name.substr(0, slash)))
        return {true, "", std::string(name)};
    return {true, std::string(name.substr(0, slash)), std::string(name.substr(slash + 1))};
}

std::optional<Metric> describe_metric(std::string_view name) {
    if (const MetricName parts = parse_metric_name(name); parts.held_out) {
        std::optional<Metric> metric = describe_metric(parts.measure);
        if (metric) {
            metric->name = name;
            metric->label += ", " + (parts.set.empty() ? "held out" : parts.set);
        }
        return metric;
    }
    if (name.starts_with(kPassPrefix)) {
        const std::string k(name.substr(kPassPrefix.size()));
        return Metric{std::string(name), "Pass@" + k, "of prompts",
                      "The chance that the best of " + k + " samples reaches eval.pass_reward.", "rising"};
    }
    if (name.starts_with(kSpreadPrefix)) {
        return Metric{
            std::string(name), "Spread: " + std::string(name.substr(kSpreadPrefix.size())), "",
            "This reward's standard deviation before its weight; inside groups, where the algorithm "
            "compares them.",
            "times the weight, about that of the other rewards"};
    }
    const auto found = std::ranges::find(metrics(), name, &Metric::name);
    if (found != metrics().end()) return *found;
    if (!name.starts_with("reward/")) return std::nullopt;
    const std::string rest(name.substr(name.find('/') + 1));
    return Metric{std::string(name), "Reward: " + rest, "",
                  rest.find('/') == std::string::npos
                      ? "The mean of this reward alone, before its weight."
                      : "The mean of a field that this reward gives besides its score.",
                  ""};
}

}  // namespace reins
