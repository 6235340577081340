#include "rank/experience.h"

#include <cmath>
#include <numeric>

#include "algorithms/controls.h"
#include "contract/json_fields.h"

namespace reins {

REINS_JSON_FIELDS(Experience, prompt, response, cut_off, prompt_cut, trained, sampler_logprobs, logprobs,
                  reference_logprobs, entropy, values)
REINS_JSON_FIELDS(Scores, total, each, failures, texts_cut, columns, metrics)
REINS_JSON_FIELDS(Experiences, samples, scores, broken_reward, seconds)

namespace {

Json reward_metrics(const std::vector<Experience>& samples, const std::vector<RewardConfig>& rewards) {
    const auto add_finite = [](Moments& moments, double value) {
        if (std::isfinite(value)) moments.add(value);
    };
    Moments total;
    std::vector<Moments> each(rewards.size());
    std::map<std::string, Moments> fields;
    int64_t scored = 0;
    int64_t failed = 0;
    int texts_cut = 0;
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
        texts_cut += scores.texts_cut;
    }

    const auto mean = [](const Moments& moments) {
        return number_to_json(moments.count > 0 ? moments.mean : NAN);
    };
    Json metrics = {{"reward/mean", mean(total)}, {"reward/std", number_to_json(total.deviation())}};
    for (size_t r = 0; r < each.size(); ++r) {
        if (each[r].count > 0) metrics["reward/" + rewards[r].name] = mean(each[r]);
    }
    for (const auto& [name, moments] : fields) metrics["reward/" + name] = mean(moments);
    metrics["reward/cut"] = texts_cut;
    metrics["reward/failed"] = failed;
    metrics["reward/unscored"] = scored - total.count;
    return metrics;
}

}  // namespace

double Experience::kl() const {
    double sum = 0;
    for (size_t t = 0; t < logprobs.size(); ++t)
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
        for (const size_t pass : {0, 1})
            std::ranges::move(part.scores.at(pass), std::back_inserter(all.scores.at(pass)));
        if (all.broken_reward.empty()) all.broken_reward = part.broken_reward;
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
    int cut_off = 0;
    for (const Experience& sample : samples) {
        if (!sample.trained) continue;
        ++count;
        kl += sample.kl();
        entropy = std::accumulate(sample.entropy.begin(), sample.entropy.end(), entropy);
        tokens += static_cast<double>(sample.response.size());
        cut_off += sample.cut_off ? 1 : 0;
    }
    Json metrics = reward_metrics(samples, rewards);
    metrics["kl/sequence"] = number_to_json(kl / count);
    metrics["kl/token"] = number_to_json(kl / tokens);
    metrics["policy/entropy"] = number_to_json(entropy / tokens);
    metrics["prompt/cut"] = std::ranges::count_if(samples, &Experience::prompt_cut);
    metrics["response/length"] = tokens / count;
    metrics["response/truncated"] = cut_off / count;
    return metrics;
}

Json token_record(const Experience& sample) {
    const auto rounded = [](const std::vector<float>& values) {
        Json list;  // stays null where there is none
        for (const float value : values) list.push_back(number_to_json(std::round(value * 1e5) / 1e5));
        return list;
    };
    return {{"ids", sample.response},
            {"logprob", rounded(sample.logprobs)},
            {"ref_logprob", rounded(sample.reference_logprobs)},
            {"entropy", rounded(sample.entropy)},
            {"value", rounded(sample.values)},
            {"advantage", rounded(sample.advantages)},
            {"prompt_ids", sample.prompt}};
}

}  // namespace reins
