// Splits a row, according to its layout, into a prompt, its responses and the remaining columns.
#pragma once

#include "assets/datasets/row_layout.h"
#include "formats/tables/row.h"

namespace reins {

struct ExampleRow {
    Row row;  // the responses of sft and of pairs are not among its columns
    // Empty for an online algorithm, and for a plain text, which is stored in `row.prompt`. Otherwise one
    // response, or the chosen and the rejected one. Each is a string, or the messages that follow the prompt.
    std::vector<Json> responses;
    bool is_undesired = false;     // by the "label" of TRL's unpaired form
    bool is_conversation = false;  // the file has no separate prompt, so the last answer is the response
    bool has_prompt_field = false;
    double margin = 0;
    FieldNames used;  // the columns that the example consumed
};

// These throw InputError with a message that follows the row's location.
ExampleRow split_row(Row row, const RowLayout& layout);
// Adds the row's system prompt. Turns a plain prompt into a chat if the system prompt or the tools need one.
void add_chat_context(ExampleRow& example, const RowLayout& layout);

// `prompt` is a string, or a chat that may be empty.
void set_prompt(Row& row, Json prompt);

// data.chat.arguments, with the row's tools and chat_template_kwargs.
Json chat_arguments(const DataConfig& data, const Json& columns);

}  // namespace reins
