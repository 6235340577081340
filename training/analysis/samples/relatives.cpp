#include "analysis/samples/relatives.h"

#include <algorithm>
#include <tuple>

#include "analysis/index/record_reader.h"
#include "base/random.h"

namespace reins::index {
namespace {

auto group_key(const Entry& entry) {
    return std::tuple(entry.step, entry.held_out, entry.set, entry.group, entry.pass);
}

uint64_t shuffled(std::initializer_list<uint64_t> key) {
    return Random(Draw::DataOrder, key).next();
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
    if (!catalog[sample].is_of_pair()) return std::nullopt;
    for (const SampleNumber other : group_of(catalog, sample)) {
        if (catalog[other].is_of_pair() && catalog[other].kind != catalog[sample].kind) return other;
    }
    return std::nullopt;
}

std::optional<SampleNumber> other_pass_of(const SampleIndex& index, SampleNumber sample) {
    const Catalog& catalog = index.catalog();
    if (!catalog[sample].has_other_pass) return std::nullopt;
    const auto id = record_without_tokens(index.line(sample)).at("id").get<std::string>();
    const uint64_t wanted = text_key(catalog[sample].pass == 0 ? id + "-2" : id.substr(0, id.rfind('-')));
    for (const SampleNumber other : catalog.of_step(catalog[sample].step)) {
        if (catalog[other].id_key == wanted) return other;
    }
    return std::nullopt;
}

Extremes extremes_of(const Catalog& catalog, int step) {
    const Measure measure = catalog.measure();
    const auto merit = [&](SampleNumber sample) {
        return measured(catalog[sample], measure) * (measure == Measure::Loss ? -1 : 1);
    };
    Extremes extremes;
    for (const SampleNumber sample : catalog.of_step(step)) {
        if (std::isnan(merit(sample)) || (catalog[sample].held_out && step > 0) || catalog[sample].set != 0)
            continue;
        if (!extremes.best || merit(sample) > merit(*extremes.best)) extremes.best = sample;
        if (!extremes.worst || merit(sample) <= merit(*extremes.worst)) extremes.worst = sample;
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
    for (const auto& [key, own] : by_prompt) {
        const int first = catalog[own.front()].step;
        const int last = catalog[own.back()].step;
        prompts.push_back({own.front(), std::ssize(own), first, last, mean_reward_at(catalog, own, first),
                           mean_reward_at(catalog, own, last)});
    }
    std::ranges::sort(prompts, {}, &FollowedPrompt::first_sample);
    return prompts;
}

std::vector<ResponsePair> pairs_among(const Catalog& catalog, const SampleNumbers& samples, bool across_steps,
                                      uint64_t seed) {
    // A sample's lot is its own, so a group's pairs stay the same as the run grows.
    std::vector<std::tuple<uint64_t, uint64_t, SampleNumber>> lots;
    for (const SampleNumber sample : samples) {
        const Entry& entry = catalog[sample];
        if (entry.kind != SampleKind::Generated) continue;
        const uint64_t pool = across_steps
                                  ? entry.prompt_key
                                  : shuffled({entry.prompt_key, static_cast<uint64_t>(entry.step),
                                              entry.held_out, entry.set, static_cast<uint64_t>(entry.group)});
        lots.emplace_back(pool, shuffled({seed, entry.id_key}), sample);
    }
    std::ranges::sort(lots);

    constexpr size_t most_waiting = 64;
    std::vector<ResponsePair> pairs;
    SampleNumbers waiting;
    for (size_t i = 0; i < lots.size(); ++i) {
        if (i > 0 && std::get<0>(lots[i]) != std::get<0>(lots[i - 1])) waiting.clear();
        const SampleNumber sample = std::get<2>(lots[i]);
        const Entry& entry = catalog[sample];
        const auto other = std::ranges::find_if(waiting, [&](SampleNumber candidate) {
            return catalog[candidate].response_check != entry.response_check &&
                   (!across_steps || catalog[candidate].step != entry.step);
        });
        if (other != waiting.end()) {
            const uint64_t other_key = catalog[*other].id_key;
            pairs.push_back({shuffled({std::min(entry.id_key, other_key), std::max(entry.id_key, other_key)}),
                             *other, sample});
            waiting.erase(other);
        } else if (waiting.size() < most_waiting) {
            waiting.push_back(sample);
        }
    }
    // The one that waited is more often the commoner response, so the sides are drawn anew.
    for (ResponsePair& pair : pairs) {
        if (shuffled({pair.key, seed}) % 2 == 1) std::swap(pair.a, pair.b);
    }
    std::ranges::sort(pairs, {}, [&](const ResponsePair& pair) { return shuffled({seed, pair.key}); });
    return pairs;
}

}  // namespace reins::index
