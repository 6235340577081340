// Selects the usable prompt rows, and derives their order and random choices from the seed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "assets/datasets/packed_rows.h"
#include "assets/examples/prompt_maker.h"
#include "base/random.h"

namespace reins {

// What happened to a dataset's rows.
struct PromptSet {
    size_t usable = 0;
    size_t excluded = 0;  // of the usable rows, those in data.exclude_rows
    int longest = 0;      // tokens
    RowList empty_rows;   // skipped
    RowList long_rows;    // skipped
    RowList truncated_rows;
    // For preflight: a histogram of the lengths, in tokens, of the long and the truncated rows.
    std::map<int64_t, int64_t> long_lengths;
    std::vector<Problem> notes;  // warnings about what was guessed while reading
};

// Counts rows without keeping them. Skips prompts that are empty, or too long while truncation is off.
// `inspect` receives the longest variant of each usable prompt. An InputError from `inspect` or a template
// gets the file and line.
PromptSet load_prompts(const DataSource& source, const DataConfig& data, const PromptMaker& maker,
                       const std::function<void(const Prompt&)>& inspect = {});
// The rows that load_prompts() counts as usable.
PackedRows usable_rows(const DataSource& source, const DataConfig& data, const PromptMaker& maker);

// `key` identifies the prompt's position in the run. With a `turn`, drawn columns cycle through their values.
PromptChoices draw_choices(const DataConfig& data, std::initializer_list<uint64_t> key,
                           std::optional<uint64_t> turn);

// An endless order over `size` prompts, each once per epoch. An excluded prompt keeps its position, and is
// skipped when its turn comes, so that a fork without it continues in its parent's order.
class PromptOrder {
public:
    // `row_of` returns a prompt's row in the data. Throws InputError if every prompt is excluded.
    PromptOrder(int64_t size, uint64_t seed, const DataConfig& data,
                const std::function<int64_t(int64_t)>& row_of);

    // The first prompt from `position` on that is not excluded. Moves `position` past it.
    int64_t next(int64_t& position);

private:
    int64_t at(int64_t position);

    int64_t size_;
    uint64_t seed_;
    bool shuffle_;
    std::vector<bool> is_excluded_;
    int64_t epoch_ = -1;
    std::vector<int64_t> order_;
};

}  // namespace reins
