#include "contract/metrics.h"

#include <algorithm>

namespace reins {

const std::vector<Metric>& metrics() {
    // clang-format off
    static const std::vector<Metric> table = {
        {"reward/mean", "Reward", "", "The mean of the weighted sum of rewards, before scaling and penalties.",
         "rising, with the held-out reward"},
        {"reward/std", "Reward spread", "", "The reward's standard deviation over the step's samples.", "above 0"},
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
        {"loss/total", "Loss", "", "The policy loss plus the weighted value loss, as a mean over updates.", ""},
        {"loss/policy", "Policy loss", "", "The clipped surrogate, as a mean over tokens.", "slightly below 0"},
        {"loss/value", "Value loss", "", "Half the clipped squared error of the value head.", "falling"},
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
        {"time/step", "Step time", "s", "The whole step, without evaluation and saving.", "steady"},
        {"time/generate", "Generation time", "s", "Sampling the responses, on the slowest rank.", ""},
        {"time/reward", "Reward time", "s", "Scoring the responses, on the slowest rank.", ""},
        {"time/reference", "Reference time", "s",
         "Log-probabilities under the policy and the starting model, on the slowest rank.", ""},
        {"time/update", "Update time", "s", "All epochs of forward, backward and optimizer.", ""},
        {"time/tokens_per_second", "Throughput", "tokens/s", "Response tokens over the step's time.", "steady"},
    };
    // clang-format on
    return table;
}

std::optional<Metric> describe_metric(std::string_view name) {
    if (name.starts_with(kEvalPrefix)) {
        std::optional<Metric> metric = describe_metric(name.substr(kEvalPrefix.size()));
        if (metric) {
            metric->name = name;
            metric->label += ", held out";
        }
        return metric;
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
