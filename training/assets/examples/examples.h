// Tokenized rows for the offline algorithms: SFT texts or preference pairs.
#pragma once

#include <ctime>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assets/examples/trajectory.h"
#include "assets/models/model_info.h"
#include "base/problem.h"
#include "formats/tables/row.h"
#include "formats/tokenizers/tokenizer.h"
#include "schema/config/config.h"

namespace reins {

// A prompt with one response.
struct ExampleText {
    std::string response;   // as the sample browser shows it
    Trajectory trajectory;  // everything that the model reads, special tokens included
};

struct Example {
    int64_t index = 0;     // among the file's rows, from 0
    std::string prompt;    // with any chat template; empty for a plain text
    Tokens prompt_tokens;  // to generate from; empty if there is no prompt
    bool is_chat = false;
    Json columns = Json::object();   // the row's other fields
    std::vector<ExampleText> texts;  // one, or the chosen and the rejected
    double margin = 0;               // by which a reward model should prefer the chosen response
};

// Those of all texts, in order.
std::vector<const Trajectory*> trajectories_of(std::span<const Example* const> examples);

struct Examples {
    std::vector<Example> train;
    std::vector<Example> eval;  // of data.eval or data.holdout
};

// Why a row is skipped.
enum class SkipReason {
    TooLong,
    Empty,
    EmptyPrompt,
    NoAnswer,
    NoPrompt,
    Same,
    SameAfterTruncation,
    Undesired
};

// What happened to a dataset's rows.
struct ExampleReport {
    DataSource source;
    int64_t rows = 0;
    int64_t chats = 0;
    std::map<SkipReason, RowList> skipped;
    RowList truncated;
    RowList leaked;              // eval rows whose prompt is also in the training set
    std::vector<Problem> notes;  // warnings about what was guessed while reading
};

struct ExampleScan {
    Examples examples;
    std::optional<ExampleReport> train;  // of data.train, including the rows that data.holdout splits off
    std::optional<ExampleReport> eval;
    int limit = 0;  // tokens
};

// For preflight: either file may be unset, and may turn out to have no usable row.
ExampleScan scan_examples(const Config& config, const fs::path& folder, const ModelInfo& info,
                          std::time_t today);

// `folder` has the tokenizer. Unusable rows are skipped; preflight has already reported them. Both functions
// throw InputError.
Examples load_examples(const Config& config, const fs::path& folder, const ModelInfo& info,
                       std::time_t today);
// Loads only data.eval, for one of eval.sets.
std::vector<Example> load_eval_examples(const Config& config, const fs::path& folder, const ModelInfo& info,
                                        std::time_t today);

}  // namespace reins
