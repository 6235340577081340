// The rows of the offline algorithms as tokens: texts to learn, or pairs to tell apart.
#pragma once

#include <ctime>
#include <string>
#include <vector>

#include "contract/config.h"
#include "text/tokenizer.h"

namespace reins {

// A prompt with one response.
struct ExampleText {
    std::string response;  // as the sample browser shows it
    Tokens tokens;         // all that the model reads, special tokens included
    // For each token, whether it counts in the loss: never the first, and at least one. Empty for a reward
    // model, which reads its score from the whole.
    std::vector<bool> learned;
};

struct Example {
    int64_t index = 0;     // among the file's rows, from 0
    std::string prompt;    // with any chat template; empty for a plain text
    Tokens prompt_tokens;  // to generate from; empty if there is no prompt
    bool is_chat = false;
    Json columns = Json::object();   // the row's other fields
    std::vector<ExampleText> texts;  // one, or the chosen and the rejected
    double margin = 0;               // by which a reward model should prefer the chosen
};

struct Examples {
    std::vector<Example> train;
    std::vector<Example> held_out;  // of data.eval or data.holdout
};

// The model in `folder` reads `context` tokens. Rows that can teach nothing are left out; preflight has told
// of them. Both throw InputError.
Examples load_examples(const Config& config, const fs::path& folder, int context, std::time_t today);
// Of data.eval alone, for one of eval.sets.
std::vector<Example> load_held_out_examples(const Config& config, const fs::path& folder, int context,
                                            std::time_t today);

}  // namespace reins
