#include "assets/examples/typed_prompt.h"

#include <fmt/format.h>

#include "assets/datasets/row_parts.h"
#include "base/json/request_loop.h"
#include "formats/chat/chat.h"

namespace reins {
namespace {

Row typed_row(const Json& request) {
    if (request.contains("prompt") && request.contains("messages"))
        throw InputError("", R"(It has both "prompt" and "messages".)", "Keep only one of them.");
    const std::string field = request.contains("messages") ? "messages" : "prompt";
    Row row{.columns = request};
    row.columns.erase(field);
    if (field == "prompt" && !request.value(field, Json()).is_array()) {
        row.prompt = required_string(request, field);
        return row;
    }
    set_prompt(row, normalized_chat(request[field]));
    // A model with no chat template then gets the instruction template that sft trained it on.
    row.is_instruction = true;
    if (!row.chat.is_null() && row.chat.back()["role"] == "assistant") {
        throw InputError("", "The chat ends with the assistant's message, so there is nothing to answer.",
                         "Remove that message.");
    }
    return row;
}

}  // namespace

Prompt typed_prompt(const Json& request, const DataConfig& data, const PromptMaker& maker) {
    ExampleRow example{typed_row(request)};
    RowLayout layout{.reserved = {data.extra_columns.begin(), data.extra_columns.end()}};
    for (const auto& column : example.row.columns.items()) layout.fields.insert(column.key());
    add_chat_context(example, layout);
    Row& row = example.row;
    if (row.prompt.empty()) throw InputError("", "The prompt is empty.", "Enter some text.");
    PromptChoices choices;
    for (const auto& [column, values] : data.draw.items()) {
        choices.drawn[column] = row.columns.value(column, values.front());
        row.columns.erase(column);
    }
    std::optional<Prompt> prompt = maker.first_pass(row, choices);
    if (!prompt || prompt->truncated) {
        throw InputError(
            "", fmt::format("The prompt has more than the {} tokens that this run allows.", maker.limit(0)),
            "Shorten it.");
    }
    return std::move(*prompt);
}

}  // namespace reins
