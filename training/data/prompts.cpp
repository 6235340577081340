#include "data/prompts.h"

#include <algorithm>

#include "contract/pulse.h"
#include "data/rows.h"

namespace reins {

PromptSet load_prompts(const fs::path& file, const Config& config, const Tokenizer& tokenizer, int context) {
    PromptSet set{.limit =
                      std::min(config.data.max_prompt_tokens, context - config.generation.max_new_tokens)};
    int64_t index = -1;
    for (Row& row : read_rows(file, config.data.prompt_column)) {
        ++index;
        pulse::tick();
        const Tokens plain = tokenizer.encode_plain(row.prompt);
        Tokens tokens = tokenizer.add_special_tokens(plain);
        const size_t kept = std::min<size_t>(plain.size(), config.data.first_tokens_max.value_or(INT32_MAX));
        const auto length = static_cast<int>(tokens.size() - plain.size() + kept);
        if (plain.empty()) {
            set.empty_lines.push_back(row.line);
        } else if (length > set.limit) {
            set.long_lines.push_back(row.line);
        } else {
            set.longest = std::max(set.longest, length);
            set.prompts.push_back({index, std::move(row.prompt), std::move(tokens), std::move(row.columns)});
        }
    }
    return set;
}

Prompt cut_prompt(const Prompt& prompt, const DataConfig& data, const Tokenizer& tokenizer, Random random) {
    if (!data.first_tokens_max) return prompt;
    Tokens plain = tokenizer.encode_plain(prompt.text);
    const auto kept = static_cast<size_t>(random.between(data.first_tokens_min, *data.first_tokens_max));
    if (plain.size() <= kept) return prompt;
    plain.resize(kept);
    return {prompt.row, tokenizer.decode(plain, false), tokenizer.add_special_tokens(plain), prompt.columns};
}

int64_t PromptOrder::at(int64_t position) {
    if (!shuffle_) return position % size_;
    if (const int64_t round = position / size_; round != round_) {
        order_ = Random(Draw::DataOrder, {seed_, static_cast<uint64_t>(round)}).permutation(size_);
        round_ = round;
    }
    return order_[position % size_];
}

}  // namespace reins
