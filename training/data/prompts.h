// Prompts as the policy sees them: tokenized, within its limits, in the order and cut that the seed gives.
#pragma once

#include <cstdint>
#include <vector>

#include "contract/config.h"
#include "contract/random.h"
#include "text/tokenizer.h"

namespace reins {

struct Prompt {
    int64_t row = 0;  // among the file's rows, from 0
    std::string text;
    Tokens tokens;  // with the tokenizer's special tokens
    Json columns;
};

struct PromptSet {
    std::vector<Prompt> prompts;  // not cut yet
    int limit = 0;                // tokens
    int longest = 0;              // tokens, after the longest possible cut
    // The file's lines that were left out.
    std::vector<int64_t> empty_lines;
    std::vector<int64_t> long_lines;
};

// Leaves out prompts that are empty, or that leave the response no room in the model's `context`.
PromptSet load_prompts(const fs::path& file, const Config& config, const Tokenizer& tokenizer, int context);

// Applies data.first_tokens.
Prompt cut_prompt(const Prompt& prompt, const DataConfig& data, const Tokenizer& tokenizer, Random random);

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
