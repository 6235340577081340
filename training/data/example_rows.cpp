#include "data/example_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "data/prompt_column.h"

namespace reins {
namespace {

using RowReader = ExampleRows::Visitor;

// As in Orca's pairs.
void add_system_prompt(Row& row, const RowForm& form) {
    if (form.is_alpaca || form.column == "system" || row.prompt.empty()) return;
    const std::string system = optional_text(row.columns, "system");
    if (system.empty()) return;
    make_instruction(row);
    if (row.chat.front()["role"] != "system")
        row.chat.insert(row.chat.begin(), chat_message("system", system));
}

void read_pair(ExampleRow& example, const RowForm& form) {
    Row& row = example.row;
    for (Json& response : pair_of_row(row, form).responses) example.responses.push_back(std::move(response));
    take_prompt(row, form);
    if (form.is_named && example.responses.front().is_array()) make_instruction(row);
    add_system_prompt(row, form);
    for (const std::string& field : form.pair.value()) row.columns.erase(field);
}

void read_margin(ExampleRow& example) {
    const Json margin = example.row.columns.value("margin", Json());
    if (margin.is_null()) return;
    if (!margin.is_number())
        refuse_field("margin", margin, "a number", "Write it as a number, without quotes.");
    example.margin = margin;
}

void read_completion(ExampleRow& example, const RowForm& form, const std::string& field) {
    Row& row = example.row;
    Json completion = text_or_chat(row.columns, field);
    take_prompt(row, form);
    row.columns.erase(field);
    if (completion.is_array()) make_instruction(row);
    add_system_prompt(row, form);
    example.is_undesired = field == "completion" && row.columns.value("label", Json()) == false;
    example.responses.push_back(std::move(completion));
}

void read_conversation(ExampleRow& example, const std::string& field) {
    Row& row = example.row;
    const Json chat = chat_of_row(row, field);

    const auto last = std::find_if(chat.rbegin(), chat.rend(), is_answer);
    const auto start =
        last == chat.rend() ? chat.end() : std::find_if_not(last, chat.rend(), is_answer).base();
    set_prompt(row, Json(chat.begin(), start));
    example.responses.emplace_back(start, chat.end());
    example.is_conversation = true;
    row.columns.erase(field);
}

RowReader pair_reader(const fs::path& file, const FieldSurvey& survey, const DataConfig& data) {
    const FieldNames& fields = survey.fields;
    if (!pair_fields(fields)) {
        throw InputError(
            "", fmt::format("{} holds no pairs. Its fields: {}.", file.string(), listed_fields(fields)),
            R"(Give a file whose rows have a "chosen" and a "rejected" response.)");
    }
    return [form = form_of_rows(file, survey, data)](ExampleRow& example) {
        read_pair(example, form);
        read_margin(example);
    };
}

RowReader single_reader(const fs::path& file, const FieldSurvey& survey, const DataConfig& data) {
    const RowForm form = form_of_rows(file, survey, data);
    const auto holds_chats = [&](const std::string& field) { return survey.chats.contains(field); };
    // Beside a whole text or conversation, a field such as "answer" is a note on it.
    const bool may_be_whole =
        form.column == "text" || form.column == "messages" || form.column == "conversations";
    std::vector<std::string> completions = {"completion"};
    if (!may_be_whole) completions.insert(completions.end(), {"output", "response", "answer"});
    for (const std::string& field : completions) {
        if (!form.column.empty() && field != form.column && form.fields.contains(field))
            return [form, field](ExampleRow& example) { read_completion(example, form, field); };
    }
    if (form.pair && form.column != form.pair->front()) {
        return [form](ExampleRow& example) {
            read_pair(example, form);
            example.responses.pop_back();
        };
    }
    std::vector<std::string> conversations = {form.column};
    if (!form.is_named) conversations.insert(conversations.begin(), {"messages", "conversations"});
    if (const auto field = std::ranges::find_if(conversations, holds_chats); field != conversations.end())
        return [field = *field](ExampleRow& example) { read_conversation(example, field); };
    if (!form.is_named && FieldNames{"prompt", "query", "question", "instruction"}.contains(form.column)) {
        throw InputError(
            "",
            fmt::format("{} has prompts and no completions. Its fields: {}.", file.string(),
                        listed_fields(form.fields)),
            R"(Give each row a "completion", or set data.prompt_column to a field to learn it whole.)");
    }
    return [form](ExampleRow& example) { take_prompt(example.row, form); };
}

}  // namespace

ExampleRows::ExampleRows(const fs::path& file, const DataConfig& data, bool pairs) : file_(file, data) {
    if (!pairs && !file_.has_columns()) return;
    take_apart_ = file_.settle(
        [&](const FieldSurvey& survey) { return (pairs ? pair_reader : single_reader)(file, survey, data); });
}

void ExampleRows::each(const Visitor& visit) {
    file_.each([&](Row& row) {
        ExampleRow example{std::move(row)};
        try {
            if (take_apart_) take_apart_(example);
        } catch (const InputError& error) {
            refuse_row(file_.name(), example.row, error);
        }
        if (visit) visit(example);
    });
}

}  // namespace reins
