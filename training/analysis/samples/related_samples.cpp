#include "analysis/samples/related_samples.h"

#include <algorithm>
#include <tuple>

#include "analysis/index/record_reader.h"
#include "base/random.h"

namespace reins::index {
namespace {

auto group_key(const Entry& entry) {
    return std::tuple(entry.step, entry.is_eval, entry.set, entry.group, entry.pass);
}

uint64_t random_key(std::initializer_list<uint64_t> key) {
    return Random(RandomPurpose::DataOrder, key).next();
}

double mean_reward_at(const Catalog& catalog, const SampleNumbers& samples, int step) {
    double sum = 0;
    int count = 0;
    for (const SampleNumber sample : samples) {
        if (catalog[sample].step != step || std::isnan(catalog[sample].reward)) continue;
        sum += catalog[sample].reward;
        ++count;
    }
    return count > 0 ? sum / count : NAN;
}

}  // namespace

SampleNumbers group_of(const Catalog& catalog, SampleNumber sample) {
    SampleNumbers group = catalog.of_step(catalog[sample].step);
    std::erase_if(
        group, [&](SampleNumber other) { return group_key(catalog[other]) != group_key(catalog[sample]); });
    return group;
}

std::optional<SampleNumber> partner_of(const Catalog& catalog, SampleNumber sample) {
    if (!catalog[sample].is_in_pair()) return std::nullopt;
    for (const SampleNumber other : group_of(catalog, sample)) {
        if (catalog[other].is_in_pair() && catalog[other].kind != catalog[sample].kind) return other;
    }
    return std::nullopt;
}

std::optional<SampleNumber> other_pass_of(const SampleIndex& index, SampleNumber sample) {
    const Catalog& catalog = index.catalog();
    if (!catalog[sample].has_other_pass) return std::nullopt;
    const auto id = record_without_tokens(index.line(sample)).at("id").get<std::string>();
    const uint64_t other_id_key =
        text_key(catalog[sample].pass == 0 ? id + "-2" : id.substr(0, id.rfind('-')));
    for (const SampleNumber other : catalog.of_step(catalog[sample].step)) {
        if (catalog[other].id_key == other_id_key) return other;
    }
    return std::nullopt;
}

Extremes extremes_of(const Catalog& catalog, int step) {
    const Measure measure = catalog.measure();
    const auto score = [&](SampleNumber sample) {
        return measure_value(catalog[sample], measure) * (measure == Measure::Loss ? -1 : 1);
    };
    Extremes extremes;
    for (const SampleNumber sample : catalog.of_step(step)) {
        if (std::isnan(score(sample)) || (catalog[sample].is_eval && step > 0) || catalog[sample].set != 0)
            continue;
        if (!extremes.best || score(sample) > score(*extremes.best)) extremes.best = sample;
        if (!extremes.worst || score(sample) <= score(*extremes.worst)) extremes.worst = sample;
    }
    return extremes;
}

std::vector<FollowedPrompt> prompts_among(const Catalog& catalog, const SampleNumbers& samples) {
    std::map<std::pair<uint16_t, uint64_t>, SampleNumbers> by_prompt;
    for (const SampleNumber sample : samples) {
        const Entry& entry = catalog[sample];
        if (entry.pass == 0) by_prompt[{entry.set, entry.prompt_key}].push_back(sample);
    }
    std::vector<FollowedPrompt> prompts;
    prompts.reserve(by_prompt.size());
    for (const auto& [key, members] : by_prompt) {
        const int first = catalog[members.front()].step;
        const int last = catalog[members.back()].step;
        prompts.push_back({members.front(), std::ssize(members), first, last,
                           mean_reward_at(catalog, members, first), mean_reward_at(catalog, members, last)});
    }
    std::ranges::sort(prompts, {}, &FollowedPrompt::first_sample);
    return prompts;
}

std::vector<ResponsePair> pairs_among(const Catalog& catalog, const SampleNumbers& samples, bool across_steps,
                                      uint64_t seed) {
    // A sample's random key depends only on itself, so a group's pairs stay the same as the run grows.
    std::vector<std::tuple<uint64_t, uint64_t, SampleNumber>> keyed;
    for (const SampleNumber sample : samples) {
        const Entry& entry = catalog[sample];
        if (entry.kind != SampleKind::Generated) continue;
        const uint64_t pool =
            across_steps ? entry.prompt_key
                         : random_key({entry.prompt_key, static_cast<uint64_t>(entry.step), entry.is_eval,
                                       entry.set, static_cast<uint64_t>(entry.group)});
        keyed.emplace_back(pool, random_key({seed, entry.id_key}), sample);
    }
    std::ranges::sort(keyed);

    constexpr size_t max_waiting = 64;
    std::vector<ResponsePair> pairs;
    SampleNumbers waiting;
    for (size_t i = 0; i < keyed.size(); ++i) {
        if (i > 0 && std::get<0>(keyed[i]) != std::get<0>(keyed[i - 1])) waiting.clear();
        const SampleNumber sample = std::get<2>(keyed[i]);
        const Entry& entry = catalog[sample];
        const auto other = std::ranges::find_if(waiting, [&](SampleNumber candidate) {
            return catalog[candidate].response_checksum != entry.response_checksum &&
                   (!across_steps || catalog[candidate].step != entry.step);
        });
        if (other != waiting.end()) {
            const uint64_t other_key = catalog[*other].id_key;
            pairs.push_back(
                {random_key({std::min(entry.id_key, other_key), std::max(entry.id_key, other_key)}), *other,
                 sample});
            waiting.erase(other);
        } else if (waiting.size() < max_waiting) {
            waiting.push_back(sample);
        }
    }
    // The sample that waited tends to be the more common response, so the sides are randomized.
    for (ResponsePair& pair : pairs) {
        if (random_key({pair.key, seed}) % 2 == 1) std::swap(pair.a, pair.b);
    }
    std::ranges::sort(pairs, {}, [&](const ResponsePair& pair) { return random_key({seed, pair.key}); });
    return pairs;
}

}  // namespace reins::index
