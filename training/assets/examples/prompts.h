// The rows that a run can use, in the order and with the choices that the seed gives.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "assets/datasets/packed_rows.h"
#include "assets/examples/prompt_maker.h"
#include "base/random.h"

namespace reins {

// What became of a file's rows.
struct PromptSet {
    size_t usable = 0;
    int longest = 0;     // tokens
    RowList empty_rows;  // left out
    RowList long_rows;   // left out
    RowList cut_rows;
    // For preflight: how many of the long and the cut rows have each length in tokens.
    std::map<int64_t, int64_t> long_lengths;
    std::vector<Problem> notes;  // warnings about what was guessed in reading it
};

// Keeps no row. Leaves out prompts that are empty, or too long and not to be cut. `inspect` gets each usable
// row's prompt at its longest. An InputError from it or from a template gets the file and line.
PromptSet load_prompts(const DataSource& source, const DataConfig& data, const PromptMaker& maker,
                       const std::function<void(const Prompt&)>& inspect = {});
// The rows that it finds usable.
PackedRows usable_rows(const DataSource& source, const DataConfig& data, const PromptMaker& maker);

// `key` names the prompt's place in the run. With a `turn`, drawn columns take their values in order.
PromptChoices draw_choices(const DataConfig& data, std::initializer_list<uint64_t> key,
                           std::optional<uint64_t> turn);

// An endless order over `size` prompts, each once per round.
class PromptOrder {
public:
    PromptOrder(int64_t size, uint64_t seed, bool shuffle) : size_(size), seed_(seed), shuffle_(shuffle) {}

    int64_t at(int64_t position);

private:
    int64_t size_;
    uint64_t seed_;
    bool shuffle_;
    int64_t round_ = -1;
    std::vector<int64_t> order_;
};

}  // namespace reins
