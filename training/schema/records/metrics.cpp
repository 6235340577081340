#include "schema/records/metrics.h"

#include <algorithm>
#include <array>

namespace reins {
namespace {

std::optional<Metric> describe_tool_metric(std::string_view name) {
    const std::array<Metric, 3> kinds = {{
        {std::string(kToolCallsPrefix), "Calls: ", "per episode", "The mean number of calls to this tool.",
         ""},
        {std::string(kToolFailuresPrefix), "Failed calls: ", "of calls",
         "This tool's calls that raised an exception, timed out or crashed.", "falling"},
        {std::string(kToolSecondsPrefix), "Call time: ", "s", "The mean time of one call to this tool.",
         "steady"},
    }};
    for (Metric metric : kinds) {
        if (!name.starts_with(metric.name)) continue;
        metric.label += name.substr(metric.name.size());
        metric.name = name;
        return metric;
    }
    return std::nullopt;
}

}  // namespace

const std::vector<Metric>& metrics() {
    // clang-format off
    static const std::vector<Metric> table = {
        {"reward/mean", "Reward", "", "The mean weighted sum of rewards, before scaling and penalties.",
         "rising, with the eval reward"},
        {"reward/std", "Reward std", "", "The reward's standard deviation over the step's samples.", "above 0"},
        {"reward/stderr", "Reward standard error", "",
         "Standard error of the mean eval reward. A change under three times this may be noise.", ""},
        {"reward/cut", "Truncated reward inputs", "inputs",
         "Inputs truncated from the start to fit a reward model.", "0"},
        {"reward/failed", "Failed scores", "scores",
         "Times that a reward timed out or gave no score. The reward's fallback applies.", "0"},
        {"reward/unscored", "Unscored samples", "samples", "Samples with no reward, dropped from training.", "0"},
        {"kl/sequence", "KL", "nats/sequence",
         "Policy minus reference log-probability, summed over a response.",
         "0 at first, then positive and near its target"},
        {"kl/token", "KL per token", "nats/token",
         "Policy minus reference log-probability, averaged over response tokens.", "positive"},
        {"kl/coef", "KL coefficient", "", "The penalty per nat of KL in this step.", ""},
        {"loss/total", "Loss", "", "The sum of all loss terms, averaged over updates.", ""},
        {"loss/policy", "Policy loss", "", "The clipped surrogate loss.", "slightly below 0"},
        {"loss/value", "Value loss", "", "Half the clipped squared error of the value head.", "falling"},
        {"loss/kl", "KL in the loss", "nats/token", "GRPO's k3 estimate, before its coefficient.", "small"},
        {"preference/accuracy", "Preference accuracy", "of pairs",
         "Pairs whose chosen text has the higher reward. A tie counts half.", "rising, also on eval data"},
        {"preference/margin", "Preference margin", "", "Chosen reward minus rejected reward.", "rising"},
        {"preference/chosen", "Chosen reward", "",
         "The chosen text's score. In DPO, beta times its log-ratio to the reference.", "not far below 0 in DPO"},
        {"preference/rejected", "Rejected reward", "", "The rejected text's score, or DPO reward.",
         "below the chosen"},
        {"group/no_spread", "Tied groups", "of groups",
         "Groups whose scores are all equal, and so teach nothing.", "under 0.5"},
        {"group/solved", "Solved groups", "of groups", "Groups in which every sample has the step's best reward.",
         "rising"},
        {"group/resampled", "Resampled groups", "groups", "Groups with all-equal scores, replaced by new prompts.", ""},
        {"data/epoch", "Epoch", "", "Epochs over the training data so far.", ""},
        {"policy/entropy", "Entropy", "nats/token", "Entropy of the policy's next-token distribution.",
         "falling slowly"},
        {"policy/clip_fraction", "Clip fraction", "of tokens", "Tokens whose probability ratio was clipped.",
         "under 0.3"},
        {"policy/dual_clip_fraction", "Dual-clip fraction", "of tokens",
         "Tokens whose loss algorithm.dual_clip capped.", "near 0"},
        {"policy/first_ratio_error", "First-ratio error", "",
         "The largest |ratio − 1| between the sampler and a step's first update.",
         "under 0.001 in float32, under 0.5 in bfloat16"},
        {"grad/norm", "Gradient norm", "", "The norm before clipping, averaged over updates.", "steady"},
        {"grad/skipped", "Skipped updates", "updates", "Updates skipped because the gradient was not finite.", "0"},
        {"optimizer/lr", "Learning rate", "", "The learning rate in this step.", ""},
        {"prompt/cut", "Truncated prompts", "prompts", "Prompts, of either pass, truncated to fit their limit.", "0"},
        {"response/length", "Response length", "tokens", "Mean length, including the EOS token.", "steady"},
        {"response/truncated", "Truncated", "of responses", "Responses that reached the length limit.",
         "low, if responses should end"},
        {"response/repetition", "Repetition", "of text",
         "8-byte sequences that also occur in the previous 400 bytes, over up to 64 responses.", "steady"},
        {"response/masked", "Masked responses", "responses", "Responses excluded by algorithm.mask_truncated.", "few"},
        {"response/preempted", "Pre-empted", "responses",
         "Responses evicted from a full KV cache and recomputed, which only costs time. Omitted when 0.", "few"},
        {"episode/turns", "Turns", "per episode", "The mean number of the policy's turns.", "steady"},
        {"episode/timeouts", "Timed-out episodes", "episodes",
         "Episodes ended by environment.timeout_seconds, and dropped from training.", "0"},
        {"episode/crashes", "Crashed episodes", "episodes",
         "Episodes whose process died or whose environment broke, dropped from training.", "0"},
        {"tools/calls", "Tool calls", "per episode", "The mean number of calls that were run.", ""},
        {"tools/failures", "Failed calls", "of calls",
         "Calls that raised an exception, named an unknown tool, timed out or crashed.", "falling"},
        {"tools/seconds", "Call time", "s", "The mean time of one call.", "steady"},
        {"tools/malformed", "Malformed calls", "of episodes",
         "Episodes that ended with a call that could not be parsed.", "falling"},
        {"time/step", "Step time", "s", "The whole step, excluding evaluation and saving.", "steady"},
        {"time/generate", "Generation time", "s", "Sampling the responses, on the slowest rank.", ""},
        {"time/tools", "Tool wait", "s",
         "The part of the generation time in which a rank had only tools to wait for, on the slowest rank.", ""},
        {"time/reward", "Reward time", "s",
         "Scoring the responses, on the slowest rank. Excludes server time that overlaps the reference phase.", ""},
        {"time/reference", "Reference time", "s",
         "Computing reference log-probabilities, and the policy's if the sampler's cannot be reused, on the "
         "slowest rank.", ""},
        {"time/update", "Update time", "s", "Forward, backward and optimizer steps, over all epochs.", ""},
        {"time/tokens_per_second", "Throughput", "tokens/s", "Response tokens divided by step time.", "steady"},
    };
    // clang-format on
    return table;
}

bool is_metric_group(std::string_view word) {
    // These are natural names for a set, and their metrics are told from a set's by the full name.
    if (word == "tools" || word == "episode") return false;
    return std::ranges::any_of(metrics(), [&](const Metric& metric) {
        return metric.name.substr(0, metric.name.find('/')) == word;
    });
}

MetricName parse_metric_name(std::string_view name) {
    if (!name.starts_with(kEvalPrefix)) return {.measure = std::string(name)};
    name.remove_prefix(kEvalPrefix.size());
    const size_t slash = name.find('/');
    if (slash == std::string_view::npos || is_metric_group(name.substr(0, slash)) ||
        describe_tool_metric(name) || std::ranges::find(metrics(), name, &Metric::name) != metrics().end())
        return {true, "", std::string(name)};
    return {true, std::string(name.substr(0, slash)), std::string(name.substr(slash + 1))};
}

std::optional<Metric> describe_metric(std::string_view name) {
    if (const MetricName parts = parse_metric_name(name); parts.is_eval) {
        std::optional<Metric> metric = describe_metric(parts.measure);
        if (metric) {
            metric->name = name;
            metric->label += ", " + (parts.set.empty() ? "eval" : parts.set);
        }
        return metric;
    }
    if (name.starts_with(kPassPrefix)) {
        const std::string k(name.substr(kPassPrefix.size()));
        return Metric{std::string(name), "Pass@" + k, "of prompts",
                      "The chance that the best of " + k + " samples reaches eval.pass_reward.", "rising"};
    }
    if (name.starts_with(kRewardStdPrefix)) {
        return Metric{
            std::string(name), "Reward std: " + std::string(name.substr(kRewardStdPrefix.size())), "",
            "This reward's standard deviation before weighting; within groups if the algorithm uses them.",
            "similar across rewards, after weighting"};
    }
    const auto found = std::ranges::find(metrics(), name, &Metric::name);
    if (found != metrics().end()) return *found;
    if (!name.starts_with("reward/")) return describe_tool_metric(name);
    const std::string rest(name.substr(name.find('/') + 1));
    return Metric{std::string(name), "Reward: " + rest, "",
                  rest.find('/') == std::string::npos
                      ? "The mean of this reward alone, before weighting."
                      : "The mean of an extra field that this reward returns.",
                  ""};
}

}  // namespace reins
