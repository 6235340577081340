#include "analysis/samples/selector.h"

#include <algorithm>
#include <iterator>

#include "analysis/index/folded_text.h"

namespace reins::index {
namespace {

constexpr size_t kCachedMatches = 6;
constexpr size_t kCachedRankings = 2;

// An LRU cache lookup: finds or creates the entry, and moves it to the front.
template <class Cached, class Key>
Cached& find_or_insert(std::list<Cached>& all, const Key& key, size_t capacity) {
    const auto found = std::ranges::find(all, key, &Cached::key);
    if (found != all.end()) {
        all.splice(all.begin(), all, found);
    } else {
        all.push_front({.key = key});
        if (all.size() > capacity) all.pop_back();
    }
    return all.front();
}

struct IndexedWords {
    std::vector<std::string> words;
    bool is_exact = true;  // every sample with all the words is a match
};

IndexedWords indexed_words(const Search& search) {
    if (!search.whole_words) return {.is_exact = search.needles.empty()};
    IndexedWords found;
    for (const std::string& needle : search.needles) {
        for (const TextUnit& unit : text_units(needle)) {
            if (unit.is_word) found.words.push_back(needle.substr(unit.begin, unit.end - unit.begin));
        }
        found.is_exact = found.is_exact && !found.words.empty() && found.words.back() == needle;
    }
    return found;
}

double sort_value(const Entry& entry, SampleNumber sample, SortKey key) {
    switch (key) {
        case SortKey::Position:
            return sample;
        case SortKey::Step:
            return entry.step;
        case SortKey::Split:
            return entry.is_eval ? 1 : 0;
        case SortKey::Pass:
            return entry.pass;
        case SortKey::Kind:
            return static_cast<int>(entry.kind);
        case SortKey::Reward:
            return entry.reward;
        case SortKey::Margin:
            return entry.margin();
        case SortKey::Loss:
            return entry.loss();
        case SortKey::Kl:
            return entry.kl;
        case SortKey::Advantage:
            return entry.advantage;
        case SortKey::Length:
            return entry.known_length();
        case SortKey::Rank:
            return entry.rank;
        case SortKey::Turns:
            return entry.turns;
        case SortKey::Calls:
            return entry.calls;
        default:
            return 0;
    }
}

}  // namespace

SampleNumbers Selector::select(Filter filter, const Order& order) {
    if (std::exchange(generation_, index_.catalog().generation()) != index_.catalog().generation()) {
        matches_.clear();
        rankings_.clear();
    }
    const SampleNumber upto = std::exchange(filter.upto, std::nullopt).value_or(UINT32_MAX);
    const SampleNumbers& found = matches(filter);
    if (order == Order()) return {found.begin(), std::ranges::lower_bound(found, upto)};

    Ranking& ranking = find_or_insert(rankings_, std::pair(filter, order), kCachedRankings);
    extend(ranking, std::span(found).subspan(ranking.ranked.size()));
    SampleNumbers samples;
    samples.reserve(found.size());
    for (const Ranked& each : ranking.ranked) {
        if (each.sample < upto) samples.push_back(each.sample);
    }
    return samples;
}

const SampleNumbers& Selector::matches(const Filter& filter) {
    Matches& cached = find_or_insert(matches_, filter, kCachedMatches);
    const std::vector<ChunkRange>& chunk_ranges = index_.catalog().chunk_ranges();
    if (cached.chunks_seen == chunk_ranges.size()) return cached.samples;
    const IndexedWords indexed = indexed_words(filter.search);
    SampleNumbers with_words;
    if (!indexed.words.empty())
        with_words = index_.file().with_words(indexed.words, filter.search.blocks,
                                              chunk_ranges[cached.chunks_seen].begin);

    for (; cached.chunks_seen < chunk_ranges.size(); ++cached.chunks_seen) {
        SampleNumbers samples = with_entry_fields(filter, chunk_ranges[cached.chunks_seen]);
        if (!indexed.words.empty() && !samples.empty()) {
            SampleNumbers both;
            std::set_intersection(samples.begin(), samples.end(),
                                  std::ranges::lower_bound(with_words, samples[0]), with_words.end(),
                                  std::back_inserter(both));
            samples = std::move(both);
        }
        if (!filter.columns.empty()) samples = with_columns(filter, samples);
        if (!filter.rewards.empty()) samples = with_rewards(filter, samples);
        if (filter.tool || filter.failure) samples = with_outcome(filter, samples);
        if (!indexed.is_exact) samples = with_text(filter.search, samples);
        cached.samples.insert(cached.samples.end(), samples.begin(), samples.end());
    }
    return cached.samples;
}

SampleNumbers Selector::with_entry_fields(const Filter& filter, const ChunkRange& range) const {
    SampleNumbers samples;
    if (range.last_step < filter.step.low || range.first_step > filter.step.high) return samples;
    const Catalog& catalog = index_.catalog();
    for (SampleNumber n = range.begin; n < range.end; ++n) {
        const Entry& entry = catalog[n];
        if (filter.step.contains(entry.step) && filter.reward.contains(entry.reward) &&
            filter.length.contains(entry.known_length()) && filter.rank.contains(entry.rank) &&
            filter.pass.contains(entry.pass) && filter.group.contains(entry.group) &&
            filter.row.contains(static_cast<double>(entry.row)) && filter.turns.contains(entry.turns) &&
            filter.calls.contains(entry.calls) && (!filter.is_eval || *filter.is_eval == entry.is_eval) &&
            (!filter.finish || *filter.finish == catalog.summary().finishes[entry.finish]) &&
            (!filter.set || *filter.set == catalog.summary().sets[entry.set]) &&
            (!filter.prompt_key || *filter.prompt_key == entry.prompt_key) &&
            (!filter.id_keys || std::ranges::binary_search(*filter.id_keys, entry.id_key)))
            samples.push_back(n);
    }
    return samples;
}

SampleNumbers Selector::with_columns(const Filter& filter, const SampleNumbers& samples) const {
    std::vector<std::string> blocks;
    std::vector<std::string> texts;
    std::vector<double> numbers;
    for (const auto& [name, value] : filter.columns) {
        blocks.push_back(column_block(name));
        texts.push_back(make_cell(CellType::Text, value).substr(1));
        const Json number = Json::parse(value, nullptr, false);
        numbers.push_back(number.is_number() ? number.get<double>() : NAN);
    }
    SampleNumbers kept;
    index_.visit_texts(samples, blocks, [&](SampleNumber sample, std::span<const std::string_view> cells) {
        for (size_t i = 0; i < cells.size(); ++i) {
            if (cells[i].empty()) return;
            // 2 is 2.0, but two large integers that round to one double differ.
            const bool is_same_number = cells[i][0] == static_cast<char>(CellType::Number) &&
                                        std::abs(numbers[i]) < 0x1p53 && cell_number(cells[i]) == numbers[i];
            if (!is_same_number && cells[i].substr(1) != texts[i]) return;
        }
        kept.push_back(sample);
    });
    return kept;
}

SampleNumbers Selector::with_rewards(const Filter& filter, const SampleNumbers& samples) const {
    std::vector<std::string> blocks;
    blocks.reserve(filter.rewards.size());
    for (const auto& reward : filter.rewards) blocks.push_back(reward_block(reward.first));
    SampleNumbers kept;
    index_.visit_texts(samples, blocks, [&](SampleNumber sample, std::span<const std::string_view> cells) {
        auto cell = cells.begin();
        for (const auto& reward : filter.rewards) {
            if (!reward.second.contains(cell_number(*cell++))) return;
        }
        kept.push_back(sample);
    });
    return kept;
}

SampleNumbers Selector::with_outcome(const Filter& filter, const SampleNumbers& samples) const {
    const std::string success = call_outcome(filter.tool.value_or(""), "");
    const std::string_view tool = std::string_view(success).substr(0, success.size() - 1);
    const std::string wanted = filter.failure.value_or("");
    SampleNumbers kept;
    index_.visit_texts(
        samples, {kOutcomesBlock}, [&](SampleNumber sample, std::span<const std::string_view> texts) {
            bool has_call = !filter.tool;
            bool has_failure = false;
            for (std::string_view rest = texts[0]; !rest.empty(); rest.remove_prefix(rest.find('\n') + 1)) {
                if (filter.tool && !rest.starts_with(tool)) continue;
                const std::string_view failure = rest.substr(0, rest.find('\n')).substr(tool.size());
                has_call = true;
                has_failure = has_failure ||
                              (wanted == "any" || wanted == "none" ? !failure.empty() : failure == wanted);
            }
            if (has_call && (!filter.failure || has_failure == (wanted != "none"))) kept.push_back(sample);
        });
    return kept;
}

SampleNumbers Selector::with_text(const Search& search, const SampleNumbers& samples) const {
    const auto contains = search.whole_words ? contains_phrase : contains_text;
    SampleNumbers kept;
    index_.visit_texts(samples, search.blocks,
                       [&](SampleNumber sample, std::span<const std::string_view> texts) {
                           for (const std::string& needle : search.needles) {
                               if (std::ranges::none_of(
                                       texts, [&](std::string_view text) { return contains(text, needle); }))
                                   return;
                           }
                           kept.push_back(sample);
                       });
    return kept;
}

void Selector::extend(Ranking& ranking, std::span<const SampleNumber> more) const {
    if (more.empty()) return;
    const Order& order = ranking.key.second;
    const Catalog& catalog = index_.catalog();
    std::vector<std::string> blocks;
    if (order.key == SortKey::Prompt) blocks = {kGistBlock};
    if (order.key == SortKey::Response) blocks = {kResponseBlock};
    if (order.key == SortKey::Column) blocks = {column_block(order.name)};
    if (order.key == SortKey::NamedReward) blocks = {reward_block(order.name)};

    std::vector<Ranked> added;
    added.reserve(more.size());
    uint32_t last_text = 0;
    const auto text_at = [&](uint32_t at) {
        return std::string_view(ranking.texts.data() + at + 1, static_cast<size_t>(ranking.texts[at]));
    };
    index_.visit_texts(more, blocks, [&](SampleNumber sample, std::span<const std::string_view> texts) {
        const Entry& entry = catalog[sample];
        double number = sort_value(entry, sample, order.key);
        std::string_view text = texts.empty() ? std::string_view() : texts[0];
        if (order.key == SortKey::Split) text = catalog.summary().sets[entry.set];
        if (order.key == SortKey::Finish) text = catalog.summary().finishes[entry.finish];
        if (order.key == SortKey::NamedReward) number = cell_number(std::exchange(text, {}));
        if (order.key == SortKey::Column) {
            number = cell_number(text);
            const bool has_value = !text.empty() && text[0] != static_cast<char>(CellType::Null);
            text = has_value && std::isnan(number) ? text : std::string_view();
            if (!text.empty()) number = INFINITY;
        }
        if (text = text.substr(0, kSortKeyBytes); text != text_at(last_text)) {
            last_text = static_cast<uint32_t>(ranking.texts.size());
            ranking.texts.append(1, static_cast<char>(text.size())).append(text);
        }
        added.push_back({number, sample, last_text});
    });

    const auto goes_before = [&](const Ranked& a, const Ranked& b) {
        if (a.number < b.number || b.number < a.number) return (a.number < b.number) != order.descending;
        if (std::isnan(a.number) != std::isnan(b.number)) return std::isnan(b.number);
        const int by_text = a.text == b.text ? 0 : text_at(a.text).compare(text_at(b.text));
        return by_text != 0 ? (by_text < 0) != order.descending : a.sample < b.sample;
    };
    std::sort(added.begin(), added.end(), goes_before);
    const auto middle = ranking.ranked.insert(ranking.ranked.end(), added.begin(), added.end());
    std::inplace_merge(ranking.ranked.begin(), middle, ranking.ranked.end(), goes_before);
}

}  // namespace reins::index
