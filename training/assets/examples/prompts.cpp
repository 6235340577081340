#include "assets/examples/prompts.h"

#include <algorithm>

#include "assets/examples/example_rows.h"
#include "base/problem.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

// The first bytes nearly always decide, which avoids tokenizing the entire text twice.
bool has_tokens(const Tokenizer& tokenizer, std::string_view text) {
    return !tokenizer.encode_plain(text.substr(0, 4)).empty() || !tokenizer.encode_plain(text).empty();
}

// Fills `kept`, unless it is null.
PromptSet filter_prompts(const DataSource& source, const DataConfig& data, const PromptMaker& maker,
                         const std::function<void(const Prompt&)>& inspect, PackedRows* kept) {
    PromptSet set;
    const PromptChoices longest = maker.longest_choices();
    int64_t index = -1;
    ExampleRows rows(source, data, RowUse::Prompts);
    rows.each([&](const ExampleRow& example) {
        const Row& row = example.row;
        ++index;
        heartbeat::tick();
        if (!data.prompts_are_optional && !has_tokens(maker.tokenizer(), row.prompt))
            return set.empty_rows.add(row);
        const std::optional<Prompt> prompt = maker.first_pass(row, longest);
        if (inspect && (!prompt || prompt->truncated))
            ++set.long_lengths[std::ssize(maker.first_pass(row, longest, INT32_MAX).value().tokens)];
        if (!prompt || (prompt->truncated && !data.truncate_long)) return set.long_rows.add(row);
        if (inspect) inspect(*prompt);
        if (prompt->truncated) set.truncated_rows.add(row);
        set.longest = std::max(set.longest, static_cast<int>(prompt->tokens.size()));
        ++set.usable;
        if (!source.is_eval && std::ranges::binary_search(data.exclude_rows, index)) ++set.excluded;
        if (kept != nullptr) kept->add(index, row);
    });
    set.notes = rows.notes();
    return set;
}

}  // namespace

PromptSet load_prompts(const DataSource& source, const DataConfig& data, const PromptMaker& maker,
                       const std::function<void(const Prompt&)>& inspect) {
    return filter_prompts(source, data, maker, inspect, nullptr);
}

PackedRows usable_rows(const DataSource& source, const DataConfig& data, const PromptMaker& maker) {
    PackedRows rows;
    filter_prompts(source, data, maker, {}, &rows);
    return rows;
}

PromptChoices draw_choices(const DataConfig& data, std::initializer_list<uint64_t> key,
                           std::optional<uint64_t> turn) {
    PromptChoices choices;
    if (data.first_tokens_max)
        choices.first_tokens =
            Random(RandomPurpose::PromptPrefix, key).between(data.first_tokens_min, *data.first_tokens_max);
    Random random(RandomPurpose::Column, key);
    for (const auto& [column, values] : data.draw.items()) {
        choices.drawn[column] = values[turn.value_or(random.next()) % values.size()];
        if (turn) *turn /= values.size();
    }
    return choices;
}

PromptOrder::PromptOrder(int64_t size, uint64_t seed, const DataConfig& data,
                         const std::function<int64_t(int64_t)>& row_of)
    : size_(size), seed_(seed), shuffle_(data.shuffle), is_excluded_(size) {
    if (data.exclude_rows.empty()) return;
    for (int64_t prompt = 0; prompt < size; ++prompt) {
        heartbeat::tick();
        is_excluded_[prompt] = std::ranges::binary_search(data.exclude_rows, row_of(prompt));
    }
    if (std::find(is_excluded_.begin(), is_excluded_.end(), false) == is_excluded_.end())
        throw InputError("data.exclude_rows", "It leaves no row to train on.", "Exclude fewer rows.");
}

int64_t PromptOrder::next(int64_t& position) {
    for (;;) {
        if (const int64_t prompt = at(position++); !is_excluded_[prompt]) return prompt;
    }
}

int64_t PromptOrder::at(int64_t position) {
    if (!shuffle_) return position % size_;
    if (const int64_t epoch = position / size_; epoch != epoch_) {
        order_ = Random(RandomPurpose::DataOrder, {seed_, static_cast<uint64_t>(epoch)}).permutation(size_);
        epoch_ = epoch;
    }
    return order_[position % size_];
}

}  // namespace reins
