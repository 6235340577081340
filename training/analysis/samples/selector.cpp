#include "analysis/samples/selector.h"

#include <algorithm>
#include <iterator>

#include "analysis/index/folded_text.h"

namespace reins::index {
namespace {

constexpr size_t kRememberedMatches = 6;
constexpr size_t kRememberedRankings = 2;

// Finds or makes it, and moves it to the front.
template <class Remembered, class Key>
Remembered& recall(std::list<Remembered>& all, const Key& key, size_t most) {
    const auto found = std::ranges::find(all, key, &Remembered::key);
    if (found != all.end()) {
        all.splice(all.begin(), all, found);
    } else {
        all.push_front({.key = key});
        if (all.size() > most) all.pop_back();
    }
    return all.front();
}

struct IndexedWords {
    std::vector<std::string> words;
    bool suffice = true;  // whatever has them all is a match
};

IndexedWords indexed_words(const Search& search) {
    if (!search.whole_words) return {.suffice = search.needles.empty()};
    IndexedWords found;
    for (const std::string& needle : search.needles) {
        for (const TextUnit& unit : text_units(needle)) {
            if (unit.is_word) found.words.push_back(needle.substr(unit.begin, unit.end - unit.begin));
        }
        found.suffice = found.suffice && !found.words.empty() && found.words.back() == needle;
    }
    return found;
}

double sort_figure(const Entry& entry, SampleNumber sample, SortKey key) {
    switch (key) {
        case SortKey::Place:
            return sample;
        case SortKey::Step:
            return entry.step;
        case SortKey::Split:
            return entry.held_out ? 1 : 0;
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

    Ranking& ranking = recall(rankings_, std::pair(filter, order), kRememberedRankings);
    extend(ranking, std::span(found).subspan(ranking.ranked.size()));
    SampleNumbers samples;
    samples.reserve(found.size());
    for (const Ranked& each : ranking.ranked) {
        if (each.sample < upto) samples.push_back(each.sample);
    }
    return samples;
}

const SampleNumbers& Selector::matches(const Filter& filter) {
    Matches& known = recall(matches_, filter, kRememberedMatches);
    const std::vector<Stretch>& stretches = index_.catalog().stretches();
    if (known.stretches_seen == stretches.size()) return known.samples;
    const IndexedWords indexed = indexed_words(filter.search);
    SampleNumbers with_words;
    if (!indexed.words.empty())
        with_words = index_.file().with_words(indexed.words, filter.search.blocks,
                                              stretches[known.stretches_seen].begin);

    for (; known.stretches_seen < stretches.size(); ++known.stretches_seen) {
        SampleNumbers samples = with_figures(filter, stretches[known.stretches_seen]);
        if (!indexed.words.empty() && !samples.empty()) {
            SampleNumbers both;
            std::set_intersection(samples.begin(), samples.end(),
                                  std::ranges::lower_bound(with_words, samples[0]), with_words.end(),
                                  std::back_inserter(both));
            samples = std::move(both);
        }
        if (!filter.columns.empty()) samples = with_columns(filter, samples);
        if (!indexed.suffice) samples = with_text(filter.search, samples);
        known.samples.insert(known.samples.end(), samples.begin(), samples.end());
    }
    return known.samples;
}

SampleNumbers Selector::with_figures(const Filter& filter, const Stretch& stretch) const {
    SampleNumbers samples;
    if (stretch.last_step < filter.step.low || stretch.first_step > filter.step.high) return samples;
    const Catalog& catalog = index_.catalog();
    for (SampleNumber n = stretch.begin; n < stretch.end; ++n) {
        const Entry& entry = catalog[n];
        if (filter.step.holds(entry.step) && filter.reward.holds(entry.reward) &&
            filter.length.holds(entry.known_length()) && filter.rank.holds(entry.rank) &&
            filter.pass.holds(entry.pass) && filter.group.holds(entry.group) &&
            filter.row.holds(static_cast<double>(entry.row)) &&
            (!filter.held_out || *filter.held_out == entry.held_out) &&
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
            // 2 is 2.0, but two long whole numbers that round to one double differ.
            const bool is_same_number = cells[i][0] == static_cast<char>(CellType::Number) &&
                                        std::abs(numbers[i]) < 0x1p53 && cell_number(cells[i]) == numbers[i];
            if (!is_same_number && cells[i].substr(1) != texts[i]) return;
        }
        kept.push_back(sample);
    });
    return kept;
}

SampleNumbers Selector::with_text(const Search& search, const SampleNumbers& samples) const {
    const auto holds = search.whole_words ? holds_phrase : holds_text;
    SampleNumbers kept;
    index_.visit_texts(
        samples, search.blocks, [&](SampleNumber sample, std::span<const std::string_view> texts) {
            for (const std::string& needle : search.needles) {
                if (std::ranges::none_of(texts, [&](std::string_view text) { return holds(text, needle); }))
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
    if (order.key == SortKey::Column) blocks = {column_block(order.column)};

    std::vector<Ranked> added;
    added.reserve(more.size());
    uint32_t last_text = 0;
    const auto text_at = [&](uint32_t at) {
        return std::string_view(ranking.texts.data() + at + 1, static_cast<size_t>(ranking.texts[at]));
    };
    index_.visit_texts(more, blocks, [&](SampleNumber sample, std::span<const std::string_view> texts) {
        const Entry& entry = catalog[sample];
        double number = sort_figure(entry, sample, order.key);
        std::string_view text = texts.empty() ? std::string_view() : texts[0];
        if (order.key == SortKey::Split) text = catalog.summary().sets[entry.set];
        if (order.key == SortKey::Finish) text = catalog.summary().finishes[entry.finish];
        if (order.key == SortKey::Column) {
            number = cell_number(text);
            const bool has_value = !text.empty() && text[0] != static_cast<char>(CellType::Null);
            text = has_value && std::isnan(number) ? text : std::string_view();
            if (!text.empty()) number = INFINITY;
        }
        if (text = text.substr(0, kSortedBytes); text != text_at(last_text)) {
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
