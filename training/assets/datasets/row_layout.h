// Decides which fields of a dataset hold the prompts and the responses, for every algorithm.
#pragma once

#include <array>

#include "assets/datasets/field_stats.h"
#include "schema/config/config.h"

namespace reins {

enum class RowUse {
    Prompts,   // the online algorithms
    Examples,  // sft
    Pairs,     // dpo and reward_model
};

RowUse row_use(const AlgorithmConfig& algorithm);

// One layout applies to all rows: a row that lacks a field is refused, not read from another field.
struct RowLayout {
    RowUse use = RowUse::Prompts;
    FieldNames fields;    // of all rows, without data.extra_columns
    FieldNames reserved;  // used by data.extra_columns or data.template, so the layout does not consume them

    std::string prompt;                              // empty if implicit in a pair, or left to reset()
    std::string completion;                          // may be empty
    std::optional<std::array<std::string, 2>> pair;  // the fields of the chosen and the rejected response
    bool has_prompt_column = false;                  // data.prompt_column names the prompt field
    bool is_alpaca = false;                          // `prompt` is "instruction", and other fields add to it
    bool is_conversation = false;                    // `prompt` is a chat with its answers
    bool allows_unused = false;                      // data.extra_columns has *
    bool keeps_prompt = false;  // the prompt field stays a column, since data.template uses it

    // The rows are plain text, and the loss covers all of `prompt`.
    bool is_whole_text() const {
        return use == RowUse::Examples && completion.empty() && !pair && !is_conversation;
    }
    bool may_use(const std::string& field) const {
        return fields.contains(field) && !reserved.contains(field);
    }
};

// If the fields fit several layouts, chooses the same one as TRL. Throws InputError.
RowLayout choose_layout(const std::string& dataset, const FieldStats& field_stats, const DataConfig& data,
                        RowUse use);

}  // namespace reins
