// Decides which fields of a file hold the prompts, and takes them out of the columns. Prompts and examples
// both come through here.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "contract/config.h"
#include "data/field_survey.h"
#include "data/shared_prompt.h"

namespace reins {

// One form serves the whole file, so a row that lacks its field is refused and not read from another.
struct RowForm {
    FieldNames fields;                               // of all rows
    std::string column;                              // empty where the prompt is implicit in a pair
    bool is_named = false;                           // by data.prompt_column
    bool is_alpaca = false;                          // `column` is "instruction", and other fields add to it
    bool keeps_column = false;                       // among the others, since data.template names it
    std::optional<std::array<std::string, 2>> pair;  // the fields of the chosen and the rejected
};

std::optional<std::array<std::string, 2>> pair_fields(const FieldNames& fields);
RowForm form_of_rows(const fs::path& file, const FieldSurvey& survey, const DataConfig& data);

// These throw InputError with a message that goes after the row's place.
void take_prompt(Row& row, const RowForm& form);
// The row's pair, less the prompt where they hold it too. Call it before take_prompt().
SplitPair pair_of_row(const Row& row, const RowForm& form);
// The chat in `column`, with ShareGPT's "system" field at its start.
Json chat_of_row(const Row& row, const std::string& column);

// From a text, or from a chat that may be empty.
void set_prompt(Row& row, Json prompt);
// Makes a plain prompt the user's message, for a row whose answers are messages.
void make_instruction(Row& row);

}  // namespace reins
