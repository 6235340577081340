#include "analysis/samples/rising_phrases.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "analysis/index/folded_text.h"
#include "analysis/index/record_reader.h"
#include "base/text/utf8.h"

namespace reins::index {
namespace {

constexpr size_t kMaxResponses = 3000;         // per window
constexpr size_t kMaxWindowBytes = 2'000'000;  // per window
constexpr size_t kKeptEndBytes = 4000;         // at each end of a long response
constexpr uint32_t kMaxSeedUnits = 4;          // in text units, like kMaxPhraseUnits
constexpr uint32_t kMaxPhraseUnits = 24;
constexpr double kMinRise = 0.02;
constexpr double kMinStandardErrors = 4;
constexpr double kMinKeptFraction = 0.9;  // of its late responses that a phrase must keep to grow by a unit

enum Period { Early, Between, Late };

struct Response {
    SampleNumber sample = 0;
    Period period = Early;
    std::string text;
    std::vector<TextUnit> units;
    std::vector<bool> claimed;  // per unit: covered by a listed phrase

    std::string_view piece(uint32_t first, uint32_t count) const {
        return std::string_view(text).substr(units[first].begin,
                                             units[first + count - 1].end - units[first].begin);
    }
};

struct Occurrence {
    uint32_t response = 0;
    uint32_t unit = 0;
};

struct Phrase {
    uint32_t units = 0;
    std::vector<Occurrence> occurrences;  // sorted by response
};

// Subsamples evenly, in short runs of neighbours, so that a step has several responses to compare.
template <class Item>
std::vector<Item> subsample_evenly(std::vector<Item> all, size_t max_count) {
    constexpr size_t run = 4;
    if (all.size() <= max_count) return all;
    std::vector<Item> some;
    for (size_t i = 0; i < max_count / run; ++i) {
        for (size_t j = 0; j < run; ++j)
            some.push_back(std::move(all[i * all.size() / (max_count / run) + j]));
    }
    return some;
}

std::string head_and_tail(std::string_view text) {
    if (text.size() <= 2 * kKeptEndBytes) return std::string(text);
    return repair_utf8(text.substr(0, kKeptEndBytes)) + ' ' +
           repair_utf8(text.substr(text.size() - kKeptEndBytes));
}

std::vector<Response> read_responses(const SampleIndex& index, const SampleNumbers& samples, Period period) {
    std::vector<Response> responses;
    size_t bytes = 1;
    index.visit_texts(subsample_evenly(samples, kMaxResponses), {kResponseBlock},
                      [&](SampleNumber sample, std::span<const std::string_view> texts) {
                          responses.push_back({sample, period, head_and_tail(texts[0])});
                          bytes += responses.back().text.size();
                      });
    const size_t affordable = responses.size() * kMaxWindowBytes / bytes;
    responses = subsample_evenly(std::move(responses), affordable);
    for (Response& response : responses) {
        response.units = text_units(response.text);
        response.claimed.resize(response.units.size());
    }
    return responses;
}

std::array<SampleNumbers, 3> by_period(const Catalog& catalog, const SampleNumbers& samples, Range early,
                                       Range late) {
    constexpr size_t enough = 128;
    std::array<SampleNumbers, 3> periods;
    if (samples.empty()) return periods;
    const size_t count =
        std::max<size_t>(1, std::min(std::max(samples.size() / 10, enough), samples.size() / 3));
    if (early.is_unbounded())
        early.high =
            std::min<double>(catalog[samples[count - 1]].step, late.is_unbounded() ? INFINITY : late.low - 1);
    if (late.is_unbounded())
        late.low = std::max<double>(catalog[samples[samples.size() - count]].step, early.high + 1);
    for (const SampleNumber sample : samples) {
        const int step = catalog[sample].step;
        if (late.contains(step)) {
            periods[Late].push_back(sample);
        } else if (early.contains(step)) {
            periods[Early].push_back(sample);
        } else if (step > early.high && step < late.low) {
            periods[Between].push_back(sample);
        }
    }
    return periods;
}

class PhraseFinder {
public:
    PhraseFinder(const SampleIndex& index, std::vector<Response> responses)
        : index_(index), catalog_(index.catalog()), responses_(std::move(responses)) {
        for (const Response& response : responses_) ++read_.at(response.period);
    }

    int64_t read(Period period) const { return static_cast<int64_t>(read_.at(period)); }

    // A listed phrase claims its occurrences. Another phrase is listed only if it has risen outside those
    // too.
    std::vector<RisingPhrase> find(size_t limit) {
        std::vector<RisingPhrase> listed;
        for (const Phrase& seed : risen_seeds()) {
            if (listed.size() == limit) break;
            if (!has_risen(frequencies(unclaimed(seed))) && !is_run_of_listed(seed, listed)) continue;
            const Phrase phrase = grown(seed);
            if (std::ranges::count(listed, text_of(phrase), &RisingPhrase::text) > 0) continue;
            for (const Occurrence& at : phrase.occurrences)
                std::fill_n(responses_[at.response].claimed.begin() + at.unit, phrase.units, true);
            listed.push_back(described(phrase));
        }
        std::ranges::stable_sort(listed, {},
                                 [](const RisingPhrase& phrase) { return phrase.early - phrase.late; });
        return listed;
    }

private:
    using Frequencies = std::array<double, 3>;

    std::string_view text_of(const Phrase& phrase) const {
        return responses_[phrase.occurrences[0].response].piece(phrase.occurrences[0].unit, phrase.units);
    }

    Frequencies frequencies(const Phrase& phrase) const {
        Frequencies found{};
        uint32_t last = UINT32_MAX;
        for (const Occurrence& at : phrase.occurrences) {
            if (std::exchange(last, at.response) != at.response) ++found.at(responses_[at.response].period);
        }
        for (const Period period : {Early, Late}) found.at(period) /= read_.at(period);
        return found;
    }

    bool has_risen(const Frequencies& frequency) const {
        const double pooled =
            (frequency[Early] * read_[Early] + frequency[Late] * read_[Late]) / (read_[Early] + read_[Late]);
        const double error = std::sqrt(pooled * (1 - pooled) * (1 / read_[Early] + 1 / read_[Late]));
        return frequency[Late] - frequency[Early] >= std::max(kMinRise, kMinStandardErrors * error);
    }

    template <class Visit>
    void visit_seeds(bool only_late, Visit visit) const {
        for (uint32_t r = 0; r < responses_.size(); ++r) {
            const Response& response = responses_[r];
            if (only_late && response.period != Late) continue;
            for (uint32_t unit = 0; unit < response.units.size(); ++unit) {
                for (uint32_t count = 1; count <= kMaxSeedUnits && unit + count <= response.units.size();
                     ++count) {
                    if (!visit(response.piece(unit, count), count, Occurrence{r, unit})) break;
                }
            }
        }
    }

    std::vector<Phrase> risen_seeds() const {
        // Nearly all phrases are rare. Counting by hash, which can only overcount, keeps them out of the map.
        std::vector<uint8_t> hashed_counts(1 << 22);
        visit_seeds(true, [&](std::string_view text, uint32_t /*units*/, Occurrence /*at*/) {
            uint8_t& count = hashed_counts[std::hash<std::string_view>()(text) % hashed_counts.size()];
            if (count < UINT8_MAX) ++count;
            return true;
        });
        const double threshold = std::max(2.0, std::floor(kMinRise * read_[Late]));
        std::unordered_map<std::string_view, Phrase> common;
        visit_seeds(false, [&](std::string_view text, uint32_t units, Occurrence at) {
            if (hashed_counts[std::hash<std::string_view>()(text) % hashed_counts.size()] < threshold)
                return false;
            common.try_emplace(text, Phrase{.units = units}).first->second.occurrences.push_back(at);
            return true;
        });

        std::vector<std::pair<double, std::string_view>> order;
        for (const auto& [text, phrase] : common) {
            if (const Frequencies frequency = frequencies(phrase); has_risen(frequency))
                order.emplace_back(frequency[Early] - frequency[Late], text);
        }
        std::ranges::sort(order);
        std::vector<Phrase> seeds;
        seeds.reserve(order.size());
        for (const auto& [fall, text] : order) seeds.push_back(std::move(common.at(text)));
        return seeds;
    }

    Phrase unclaimed(Phrase phrase) const {
        std::erase_if(phrase.occurrences, [&](const Occurrence& at) {
            const auto first = responses_[at.response].claimed.begin() + at.unit;
            return std::find(first, first + phrase.units, true) != first + phrase.units;
        });
        return phrase;
    }

    // Lists "!!!" separately even if "!" is listed.
    bool is_run_of_listed(const Phrase& seed, const std::vector<RisingPhrase>& listed) const {
        return seed.units == 3 && std::ranges::any_of(listed, [&](const RisingPhrase& one) {
                   return text_of(seed) == one.text + one.text + one.text;
               });
    }

    // Extends the phrase by the most common unit before or after it.
    Phrase longer(const Phrase& phrase, bool backward) const {
        std::map<std::string_view, Phrase> candidates;
        for (const Occurrence& at : phrase.occurrences) {
            const Response& response = responses_[at.response];
            if (backward ? at.unit == 0 : at.unit + phrase.units == response.units.size()) continue;
            const uint32_t first = backward ? at.unit - 1 : at.unit;
            Phrase& candidate = candidates[response.piece(first, phrase.units + 1)];
            candidate.units = phrase.units + 1;
            candidate.occurrences.push_back({at.response, first});
        }
        const auto best = std::ranges::max_element(
            candidates, {}, [&](const auto& each) { return frequencies(each.second)[Late]; });
        return best == candidates.end() ? Phrase() : std::move(best->second);
    }

    Phrase grown(Phrase phrase) const {
        const double threshold = kMinKeptFraction * frequencies(phrase)[Late];
        for (const bool backward : {true, false}) {
            while (phrase.units < kMaxPhraseUnits) {
                Phrase next = longer(phrase, backward);
                if (const Frequencies frequency = frequencies(next);
                    frequency[Late] < threshold || !has_risen(frequency))
                    break;
                phrase = std::move(next);
            }
        }
        return phrase;
    }

    // Averages each step's mean rewards with and without the phrase, weighted by the precision of their
    // difference.
    RisingPhrase described(const Phrase& phrase) const {
        const Frequencies frequency = frequencies(phrase);
        RisingPhrase rising{
            .text = std::string(text_of(phrase)), .early = frequency[Early], .late = frequency[Late]};
        rising.example =
            record_without_tokens(index_.line(responses_[phrase.occurrences.back().response].sample))
                .at("id")
                .get<std::string>();
        std::vector<bool> has_it(responses_.size());
        for (const Occurrence& at : phrase.occurrences) has_it[at.response] = true;
        struct Sides {
            std::array<double, 2> sum{};
            std::array<double, 2> count{};
        };
        std::map<int, Sides> steps;
        for (size_t r = 0; r < responses_.size(); ++r) {
            const Entry& entry = catalog_[responses_[r].sample];
            if (!std::isfinite(entry.reward)) continue;
            steps[entry.step].sum.at(has_it[r] ? 1 : 0) += entry.reward;
            ++steps[entry.step].count.at(has_it[r] ? 1 : 0);
        }
        std::array<double, 2> total{};
        double weights = 0;
        for (const auto& [step, sides] : steps) {
            const double weight = sides.count[0] * sides.count[1] / (sides.count[0] + sides.count[1]);
            if (weight == 0) continue;
            weights += weight;
            for (const size_t side : {0, 1})
                total.at(side) += weight * sides.sum.at(side) / sides.count.at(side);
        }
        if (weights > 0) {
            rising.reward_without = total[0] / weights;
            rising.reward_with = total[1] / weights;
        }
        return rising;
    }

    const SampleIndex& index_;
    const Catalog& catalog_;
    std::vector<Response> responses_;
    std::array<double, 3> read_{};
};

}  // namespace

RisingReply rising_phrases(const SampleIndex& index, const SampleNumbers& samples, Range early, Range late,
                           size_t limit) {
    const Catalog& catalog = index.catalog();
    const std::array<SampleNumbers, 3> periods = by_period(catalog, samples, early, late);
    if (periods[Early].empty() || periods[Late].empty()) return {};
    std::vector<Response> responses;
    for (const Period period : {Early, Between, Late}) {
        for (Response& response : read_responses(index, periods.at(period), period))
            responses.push_back(std::move(response));
    }
    PhraseFinder finder(index, std::move(responses));
    const auto window = [&](Period period) {
        const SampleNumbers& in_period = periods.at(period);
        return StepWindow{catalog[in_period.front()].step, catalog[in_period.back()].step,
                          std::ssize(in_period), finder.read(period)};
    };
    return {finder.find(limit), window(Early), window(Late)};
}

}  // namespace reins::index
