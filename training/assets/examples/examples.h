// The rows of the offline algorithms as tokens: texts to learn, or pairs to tell apart.
#pragma once

#include <ctime>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assets/models/model_info.h"
#include "base/problem.h"
#include "formats/tables/row.h"
#include "formats/tokenizers/tokenizer.h"
#include "schema/config/config.h"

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

// Why a row is left out.
enum class Unusable { TooLong, Empty, EmptyPrompt, NoAnswer, NoPrompt, Same, SameOnceCut, Undesired };

// What became of a dataset's rows.
struct ExampleReport {
    DataSource source;
    int64_t rows = 0;
    int64_t chats = 0;
    std::map<Unusable, RowList> left_out;
    RowList cut;
    RowList trained_on;          // held-out rows whose prompt is also in training
    std::vector<Problem> notes;  // warnings about what was guessed in reading it
};

struct ExampleSurvey {
    Examples examples;
    std::optional<ExampleReport> train;  // of data.train, with what data.holdout takes from it
    std::optional<ExampleReport> eval;
    int limit = 0;  // tokens
};

// For preflight: either file may be unset, and may turn out to have no usable row.
ExampleSurvey survey_examples(const Config& config, const fs::path& folder, const ModelInfo& info,
                              std::time_t today);

// `folder` has the tokenizer. Rows that can teach nothing are left out; preflight has told
// of them. Both throw InputError.
Examples load_examples(const Config& config, const fs::path& folder, const ModelInfo& info,
                       std::time_t today);
// Of data.eval alone, for one of eval.sets.
std::vector<Example> load_held_out_examples(const Config& config, const fs::path& folder,
                                            const ModelInfo& info, std::time_t today);

}  // namespace reins
