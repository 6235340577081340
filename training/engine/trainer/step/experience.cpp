#include "engine/trainer/step/experience.h"

#include <cmath>
#include <numeric>

#include "base/json/json_fields.h"
#include "engine/algorithms/controls.h"
#include "schema/records/metrics.h"

namespace reins {

REINS_JSON_FIELDS(Experience, prompt, response, cut_off, prompt_cut, trained, group, pass, limit,
                  was_preempted, sampler_logprobs, logprobs, reference_logprobs, entropy, values)
REINS_JSON_FIELDS(Scores, total, each, failures, texts_cut, columns, metrics)
REINS_JSON_FIELDS(Experiences, samples, scores, reward_error, seconds)

namespace {

Json reward_metrics(const std::vector<Experience>& samples, const std::vector<RewardConfig>& rewards) {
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

    const auto mean = [](const RunningMoments& moments) {
        return number_to_json(moments.count > 0 ? moments.mean : NAN);
    };
    Json metrics = {{"reward/mean", mean(total)}, {"reward/std", number_to_json(total.stddev())}};
    for (size_t r = 0; r < each.size(); ++r) {
        if (each[r].count > 0) metrics["reward/" + rewards[r].name] = mean(each[r]);
    }
    for (const auto& [name, moments] : fields) metrics["reward/" + name] = mean(moments);
    metrics["reward/cut"] = truncated_texts;
    metrics["reward/failed"] = failed;
    metrics["reward/unscored"] = scored - total.count;
    return metrics;
}

}  // namespace

double Experience::kl() const {
    double sum = 0;
    for (size_t t = 0; t < reference_logprobs.size(); ++t)
        sum += static_cast<double>(logprobs[t]) - reference_logprobs[t];
    return sum;
}

// CBOR keeps every float exactly, NaN included.
std::string serialize(const Experiences& experiences) {
    std::string bytes;
    Json::to_cbor(Json(experiences), bytes);
    return bytes;
}

Experiences merge_serialized(const std::vector<std::string>& from_each_rank) {
    Experiences all;
    for (const std::string& bytes : from_each_rank) {
        auto part = Json::from_cbor(bytes).get<Experiences>();
        std::ranges::move(part.samples, std::back_inserter(all.samples));
        for (const size_t turn : {0, 1})
            std::ranges::move(part.scores.at(turn), std::back_inserter(all.scores.at(turn)));
        if (all.reward_error.empty()) all.reward_error = part.reward_error;
        for (const auto& [name, seconds] : part.seconds)
            all.seconds[name] = std::max(all.seconds[name], seconds);
    }
    return all;
}

Json sample_metrics(const std::vector<Experience>& samples, const std::vector<RewardConfig>& rewards) {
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
        tokens += static_cast<double>(sample.response.size());
        truncated += sample.cut_off ? 1 : 0;
    }
    Json metrics = rewards.empty() ? Json::object() : reward_metrics(samples, rewards);
    if (!samples.front().reference_logprobs.empty()) {
        metrics["kl/sequence"] = number_to_json(kl / count);
        metrics["kl/token"] = number_to_json(kl / tokens);
    }
    metrics["policy/entropy"] = number_to_json(entropy / tokens);
    metrics["prompt/cut"] = std::ranges::count_if(samples, &Experience::prompt_cut);
    metrics["response/length"] = tokens / count;
    metrics["response/truncated"] = truncated / count;
    if (const auto preempted = std::ranges::count_if(samples, &Experience::was_preempted); preempted > 0)
        metrics["response/preempted"] = preempted;
    return metrics;
}

Json pass_at_k_metrics(const std::vector<Experience>& samples, double pass_reward) {
    struct Attempts {
        int turn = 0;
        int samples = 0;
        int passed = 0;
    };
    std::map<int, Attempts> groups;
    for (const Experience& sample : samples) {
        if (!sample.scores) continue;
        Attempts& attempts = groups[sample.group];
        if (sample.pass > attempts.turn) attempts = {sample.pass};
        if (sample.pass < attempts.turn) continue;
        ++attempts.samples;
        // Weights such as 0.7, 0.2 and 0.1 add up to just under 1.
        attempts.passed += sample.scores->total >= pass_reward - 1e-9 * std::abs(pass_reward) ? 1 : 0;
    }
    Json metrics = Json::object();
    const int group_size = groups.empty() ? 0 : groups.begin()->second.samples;
    for (int k = 1; group_size > 1 && k < 2 * group_size; k *= 2) {
        RunningMoments chance;
        for (const auto& [group, attempts] : groups)
            chance.add(pass_at_k(std::min(k, group_size), group_size, attempts.passed));
        metrics[std::string(kPassPrefix) + std::to_string(std::min(k, group_size))] = chance.mean;
    }
    return metrics;
}

std::vector<std::string> sample_warnings(const Json& metrics) {
    std::vector<std::string> warnings;
    if (metrics.value("prompt/cut", 0) != 0) {
        warnings.emplace_back(
            "Some prompts are truncated from the start to fit their limit. prompt/cut counts them.");
    }
    if (metrics.value("reward/cut", 0) != 0) {
        warnings.emplace_back(
            "Some texts are longer than a reward model can read, and are truncated from the start. "
            "reward/cut counts them. Lower data.max_prompt_tokens or generation.max_new_tokens to avoid it.");
    }
    if (metrics.value("reward/unscored", 0) != 0) {
        warnings.emplace_back(
            "Some samples got no reward, and are skipped in training. reward/unscored counts them.");
    }
    return warnings;
}

Json rounded_values(std::span<const float> values) {
    Json list;
    for (const float value : values) list.push_back(number_to_json(std::round(value * 1e5) / 1e5));
    return list;
}

Json token_record(const Experience& sample) {
    return {{"ids", sample.response},
            {"logprob", rounded_values(sample.logprobs)},
            {"ref_logprob", rounded_values(sample.reference_logprobs)},
            {"entropy", rounded_values(sample.entropy)},
            {"value", rounded_values(sample.values)},
            {"advantage", rounded_values(sample.advantages)},
            {"prompt_ids", sample.prompt}};
}

}  // namespace reins
