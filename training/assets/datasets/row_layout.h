// Decides which fields of a dataset hold the prompts and the responses. Every algorithm comes through here.
#pragma once

#include <array>

#include "assets/datasets/field_survey.h"
#include "schema/config/config.h"

namespace reins {

enum class RowUse {
    Prompts,   // the online algorithms
    Examples,  // sft
    Pairs,     // dpo and reward_model
};

RowUse row_use(const AlgorithmConfig& algorithm);

// One layout serves all rows, so a row that lacks its field is refused and not read from another.
struct RowLayout {
    RowUse use = RowUse::Prompts;
    FieldNames fields;    // of all rows, without data.extra_columns
    FieldNames reserved;  // for data.extra_columns or data.template: the layout adds none of them

    std::string prompt;                              // empty where the prompt is implicit in a pair
    std::string completion;                          // may be empty
    std::optional<std::array<std::string, 2>> pair;  // the fields of the chosen and the rejected
    bool is_named = false;                           // by data.prompt_column
    bool is_alpaca = false;                          // `prompt` is "instruction", and other fields add to it
    bool is_conversation = false;                    // `prompt` is a chat with its answers
    bool allows_unused = false;                      // data.extra_columns has *
    bool keeps_prompt = false;                       // among the columns, since data.template names it

    // All of `prompt` is learned.
    bool is_whole_text() const {
        return use == RowUse::Examples && completion.empty() && !pair && !is_conversation;
    }
    bool may_use(const std::string& field) const {
        return fields.contains(field) && !reserved.contains(field);
    }
};

// Where the fields fit several layouts, takes the one that TRL takes. Throws InputError.
RowLayout choose_layout(const std::string& dataset, const FieldSurvey& survey, const DataConfig& data,
                        RowUse use);

}  // namespace reins
