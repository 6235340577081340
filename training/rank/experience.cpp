#include "rank/experience.h"

#include <cmath>
#include <numeric>

#include "algorithms/controls.h"
#include "contract/json_fields.h"

namespace reins {

REINS_JSON_FIELDS(Experience, prompt, response, cut_off, reward, rewards, texts_cut, sampler_logprobs,
                  logprobs, reference_logprobs, entropy, values)
REINS_JSON_FIELDS(Experiences, samples, seconds)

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
        for (const auto& [name, seconds] : part.seconds)
            all.seconds[name] = std::max(all.seconds[name], seconds);
    }
    return all;
}

Json sample_metrics(const std::vector<Experience>& samples, const std::vector<RewardConfig>& rewards) {
    Moments total;
    std::vector<Moments> each(rewards.size());
    double kl = 0;
    double entropy = 0;
    double tokens = 0;
    int cut_off = 0;
    int texts_cut = 0;
    for (const Experience& sample : samples) {
        if (std::isfinite(sample.reward)) total.add(sample.reward);
        for (size_t r = 0; r < each.size(); ++r) {
            if (std::isfinite(sample.rewards[r])) each[r].add(sample.rewards[r]);
        }
        kl += sample.kl();
        entropy = std::accumulate(sample.entropy.begin(), sample.entropy.end(), entropy);
        tokens += static_cast<double>(sample.response.size());
        cut_off += sample.cut_off ? 1 : 0;
        texts_cut += sample.texts_cut;
    }

    const auto mean = [](const Moments& moments) {
        return number_to_json(moments.count > 0 ? moments.mean : NAN);
    };
    const auto count = static_cast<double>(samples.size());
    Json metrics = {{"reward/mean", mean(total)}, {"reward/std", number_to_json(total.deviation())}};
    for (size_t r = 0; r < each.size(); ++r) metrics["reward/" + rewards[r].name] = mean(each[r]);
    metrics["reward/cut"] = texts_cut;
    metrics["reward/unscored"] = std::ssize(samples) - total.count;
    metrics["kl/sequence"] = number_to_json(kl / count);
    metrics["kl/token"] = number_to_json(kl / tokens);
    metrics["policy/entropy"] = number_to_json(entropy / tokens);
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
