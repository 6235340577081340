// Takes a row apart by its layout: into a prompt, its responses, and the columns that are left.
#pragma once

#include "assets/datasets/row_layout.h"
#include "formats/tables/row.h"

namespace reins {

struct ExampleRow {
    Row row;  // the responses of sft and of pairs are not among its columns
    // None for an online algorithm, or for a plain text, which stands in `row.prompt`. Else one, or the
    // chosen and the rejected: each a text, or the messages that follow the prompt.
    std::vector<Json> responses;
    bool is_undesired = false;     // by the "label" of TRL's unpaired form
    bool is_conversation = false;  // the file has no prompt apart, so the last answer was taken as response
    bool has_prompt_field = false;
    double margin = 0;
    FieldNames used;  // the columns that the example took in
};

// These throw InputError with a message that goes after the row's place.
ExampleRow take_apart(Row row, const RowLayout& layout);
// Adds the row's system prompt, and makes a plain prompt a chat where that or its tools need one.
void add_chat_context(ExampleRow& example, const RowLayout& layout);

// From a text, or from a chat that may be empty.
void set_prompt(Row& row, Json prompt);

// data.chat.arguments, with the row's tools and chat_template_kwargs.
Json chat_arguments(const DataConfig& data, const Json& columns);

}  // namespace reins
