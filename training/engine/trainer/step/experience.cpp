#include "engine/trainer/step/experience.h"

#include <cmath>
#include <numeric>

#include "base/binary.h"
#include "engine/algorithms/controls.h"
#include "schema/records/metrics.h"

namespace reins {

REINS_BINARY_FIELDS(Trajectory, prompt, response, loss_mask, sampler_logprobs, turns)
REINS_BINARY_FIELDS(SampleState, truncated, prompt_truncated, trained, group, pass, max_new_tokens,
                    was_preempted, failure, failure_cause, logprobs, reference_logprobs, entropy, values,
                    scores, reward, replaced, advantages, returns)
inline std::tuple<Trajectory&, SampleState&> binary_fields(Experience& sample) {
    return {sample, sample};
}
REINS_BINARY_FIELDS(Scores, total, each, failures, texts_cut, columns, metrics)
REINS_BINARY_FIELDS(Experiences, samples, scores, reward_error, seconds)

namespace {

StepMetrics reward_metrics(const std::vector<Experience>& samples, const std::vector<RewardConfig>& rewards) {
    const auto add_finite = [](RunningMoments& moments, double value) {
        if (std::isfinite(value)) moments.add(value);
    };
    RunningMoments total;
    std::vector<RunningMoments> each(rewards.size());
    std::map<std::string, RunningMoments> fields;
    int64_t scored = 0;
    int64_t failed = 0;
    int truncated_texts = 0;
    for (const Experience& sample : samples) {
        if (!sample.scores) continue;
        const Scores& scores = *sample.scores;
        ++scored;
        add_finite(total, scores.total);
        for (size_t r = 0; r < each.size(); ++r) {
            add_finite(each[r], scores.each[r]);
            failed += scores.failures[r].empty() ? 0 : 1;
        }
        for (const auto& [name, value] : scores.metrics) add_finite(fields[name], value);
        truncated_texts += scores.texts_cut;
    }

    const auto mean = [](const RunningMoments& moments) { return moments.count > 0 ? moments.mean : NAN; };
    StepMetrics metrics;
    metrics.set("reward/mean", mean(total));
    metrics.set("reward/std", total.stddev());
    for (size_t r = 0; r < each.size(); ++r) {
        if (each[r].count > 0) metrics.set("reward/" + rewards[r].name, mean(each[r]));
    }
    for (const auto& [name, moments] : fields) metrics.set("reward/" + name, mean(moments));
    metrics.set_count("reward/cut", truncated_texts);
    metrics.set_count("reward/failed", failed);
    metrics.set_count("reward/unscored", scored - total.count);
    return metrics;
}

}  // namespace

double Experience::kl() const {
    double sum = 0;
    for (size_t t = 0; t < reference_logprobs.size(); ++t)
        sum += static_cast<double>(logprobs[t]) - reference_logprobs[t];
    return sum;
}

std::string serialize(const Experiences& experiences) {
    return to_binary(experiences);
}

Experiences merge_serialized(const std::vector<std::string>& from_each_rank) {
    Experiences all;
    for (const std::string& bytes : from_each_rank) {
        auto part = from_binary<Experiences>(bytes);
        std::ranges::move(part.samples, std::back_inserter(all.samples));
        all.scores.merge(part.scores);
        if (all.reward_error.empty()) all.reward_error = part.reward_error;
        for (const auto& [name, seconds] : part.seconds)
            all.seconds[name] = std::max(all.seconds[name], seconds);
    }
    return all;
}

StepMetrics sample_metrics(const std::vector<Experience>& samples, const std::vector<RewardConfig>& rewards) {
    double kl = 0;
    double entropy = 0;
    double tokens = 0;
    double count = 0;
    int truncated = 0;
    for (const Experience& sample : samples) {
        if (!sample.trained) continue;
        ++count;
        kl += sample.kl();
        entropy = std::accumulate(sample.entropy.begin(), sample.entropy.end(), entropy);
        tokens += static_cast<double>(sample.loss_tokens());
        truncated += sample.truncated ? 1 : 0;
    }
    StepMetrics metrics = rewards.empty() ? StepMetrics() : reward_metrics(samples, rewards);
    if (std::ranges::any_of(samples,
                            [](const Experience& sample) { return !sample.reference_logprobs.empty(); })) {
        metrics.set("kl/sequence", kl / count);
        metrics.set("kl/token", kl / tokens);
    }
    metrics.set("policy/entropy", entropy / tokens);
    metrics.set_count("prompt/cut", std::ranges::count_if(samples, &Experience::prompt_truncated));
    metrics.set("response/length", tokens / count);
    metrics.set("response/truncated", truncated / count);
    if (const auto preempted = std::ranges::count_if(samples, &Experience::was_preempted); preempted > 0)
        metrics.set_count("response/preempted", preempted);
    return metrics;
}

StepMetrics pass_at_k_metrics(const std::vector<Experience>& samples, double pass_reward) {
    struct Attempts {
        int pass = 0;
        int samples = 0;
        int passed = 0;
    };
    std::map<int, Attempts> groups;
    for (const Experience& sample : samples) {
        if (!sample.scores) continue;
        Attempts& attempts = groups[sample.group];
        if (sample.pass > attempts.pass) attempts = {sample.pass};
        if (sample.pass < attempts.pass) continue;
        ++attempts.samples;
        // Weights such as 0.7, 0.2 and 0.1 add up to just under 1.
        attempts.passed += sample.scores->total >= pass_reward - 1e-9 * std::abs(pass_reward) ? 1 : 0;
    }
    StepMetrics metrics;
    const int group_size = groups.empty() ? 0 : groups.begin()->second.samples;
    for (int k = 1; group_size > 1 && k < 2 * group_size; k *= 2) {
        RunningMoments chance;
        for (const auto& [group, attempts] : groups)
            chance.add(pass_at_k(std::min(k, group_size), group_size, attempts.passed));
        metrics.set(std::string(kPassPrefix) + std::to_string(std::min(k, group_size)), chance.mean);
    }
    return metrics;
}

std::vector<std::string> sample_warnings(const StepMetrics& metrics) {
    std::vector<std::string> warnings;
    if (metrics.get("prompt/cut").value_or(0) != 0) {
        warnings.emplace_back(
            "Some prompts are truncated from the start to fit their limit. prompt/cut counts them.");
    }
    if (metrics.get("reward/cut").value_or(0) != 0) {
        warnings.emplace_back(
            "Some texts are longer than a reward model can read, and are truncated from the start. "
            "reward/cut counts them. Lower data.max_prompt_tokens or generation.max_new_tokens to avoid it.");
    }
    if (metrics.get("reward/unscored").value_or(0) != 0) {
        warnings.emplace_back(
            "Some samples got no reward, and are skipped in training. reward/unscored counts them.");
    }
    return warnings;
}

TokenLists token_lists(const Experience& sample) {
    return {.ids = sample.response,
            .logprob = sample.with_masked_tokens(sample.logprobs),
            .ref_logprob = sample.with_masked_tokens(sample.reference_logprobs),
            .entropy = sample.with_masked_tokens(sample.entropy),
            .value = sample.with_masked_tokens(sample.values),
            .advantage = sample.with_masked_tokens(sample.advantages),
            .prompt_ids = sample.prompt,
            .mask = {sample.loss_mask.begin(), sample.loss_mask.end()}};
}

}  // namespace reins
