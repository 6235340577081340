#include "assets/datasets/row_parts.h"

#include <fmt/format.h>

#include <algorithm>

#include "assets/datasets/shared_prompt.h"
#include "assets/datasets/unused_fields.h"
#include "formats/chat/chat.h"
#include "formats/tables/field_names.h"
#include "formats/tables/table_cells.h"

namespace reins {
namespace {

// Turns a plain prompt into a user message.
void make_instruction(Row& row) {
    if (!row.chat.is_null()) return;
    row.chat = Json::array({chat_message("user", row.prompt)});
    row.is_instruction = true;
}

Json alpaca_history(const Json& history) {
    const auto is_exchange = [](const Json& turn) {
        return turn.is_array() && turn.size() == 2 && turn[0].is_string() && turn[1].is_string();
    };
    Json chat = Json::array();
    if (is_absent(history)) return chat;
    if (!history.is_array() || !std::all_of(history.begin(), history.end(), is_exchange)) {
        throw InputError("", R"(the field "history" is not a list of pairs of strings.)",
                         R"(Write it as [["a request", "its answer"], ...].)");
    }
    for (const Json& turn : history) {
        chat.push_back(chat_message("user", turn[0]));
        chat.push_back(chat_message("assistant", turn[1]));
    }
    return chat;
}

// Dolly calls the input "context".
Json alpaca_chat(ExampleRow& example, const RowLayout& layout, std::string request) {
    const Json& fields = example.row.columns;
    const auto take = [&](const std::string& name) {
        return layout.may_use(name) && example.used.insert(name).second;
    };
    Json chat = alpaca_history(take("history") ? fields.value("history", Json()) : Json());
    for (const std::string name : {"input", "context"}) {
        if (const std::string more = take(name) ? optional_text(fields, name) : ""; !more.empty())
            request += (request.empty() ? "" : "\n\n") + more;
    }
    chat.push_back(chat_message("user", request));
    return chat;
}

void take_prompt_field(ExampleRow& example, const RowLayout& layout) {
    Row& row = example.row;
    const Json& value =
        required_field(row.columns, layout.prompt,
                       "Add the field to this row, or set data.prompt_column to one that every row has.");
    if (!value.is_string() && (layout.is_alpaca || !is_chat(value))) {
        refuse_field(layout.prompt, value, "a string",
                     "Write the prompt as one JSON string or a list of messages, remove the row, or set "
                     "data.prompt_column to another field.");
    }
    example.has_prompt_field = true;
    if (layout.is_alpaca) {
        row.is_instruction = true;
        return set_prompt(row, alpaca_chat(example, layout, value));
    }
    set_prompt(row, text_or_chat(row.columns, layout.prompt));
    if (!row.chat.is_null() && is_answer(row.chat.back())) {
        throw InputError("", "its chat ends with the assistant's message, so there is nothing to answer.",
                         "Remove that message, or move it to a column of its own.");
    }
    if (!layout.keeps_prompt) row.columns.erase(layout.prompt);
}

void take_pair(ExampleRow& example, const RowLayout& layout) {
    Row& row = example.row;
    const auto& [chosen_field, rejected_field] = layout.pair.value();
    Json chosen = text_or_chat(row.columns, chosen_field);
    Json rejected = text_or_chat(row.columns, rejected_field);
    if (chosen.is_string() != rejected.is_string()) {
        throw InputError("",
                         fmt::format(R"(one of "{}" and "{}" is a string, and the other a chat.)",
                                     chosen_field, rejected_field),
                         "Write both in the same form.");
    }
    const bool include_prompt = layout.prompt.empty() || is_chat_with_prompt(chosen);
    SplitPair pair = include_prompt ? split_shared_prompt(chosen, rejected)
                                    : SplitPair{Json(), {std::move(chosen), std::move(rejected)}};
    if (include_prompt && !layout.has_prompt_column) {
        // A prompt field next to two complete chats only repeats their prompt, as in UltraFeedback.
        set_prompt(row, std::move(pair.prompt));
        row.is_instruction = !layout.prompt.empty() && row.columns.value(layout.prompt, Json()).is_string();
        if (!layout.allows_unused && !is_in_example(row.columns.value(layout.prompt, Json()), example)) {
            throw InputError(
                "",
                fmt::format(R"(the field "{}" has text that the chats in "{}" and "{}" lack.)", layout.prompt,
                            chosen_field, rejected_field),
                "Set data.prompt_column to that field to use it instead of their prompt, or list it "
                "in data.extra_columns.");
        }
        row.columns.erase(layout.prompt);
    } else {
        take_prompt_field(example, layout);
        if (pair.responses[0].is_array()) make_instruction(row);
    }
    if (layout.use == RowUse::Prompts) return;
    example.responses.assign(pair.responses.begin(),
                             pair.responses.end() - (layout.use == RowUse::Pairs ? 0 : 1));
    for (const std::string& field : layout.pair.value()) row.columns.erase(field);
}

void take_conversation(ExampleRow& example, const std::string& field) {
    Row& row = example.row;
    const Json chat = text_or_chat(row.columns, field);
    if (!chat.is_array())
        refuse_field(field, chat, "a list of messages", "Write every row in the same form.");
    const auto last = std::find_if(chat.rbegin(), chat.rend(), is_answer);
    const auto start =
        last == chat.rend() ? chat.end() : std::find_if_not(last, chat.rend(), is_answer).base();
    set_prompt(row, Json(chat.begin(), start));
    example.responses.emplace_back(start, chat.end());
    example.is_conversation = true;
    row.columns.erase(field);
}

void take_completion(ExampleRow& example, const RowLayout& layout) {
    example.responses.push_back(text_or_chat(example.row.columns, layout.completion));
    take_prompt_field(example, layout);
    example.row.columns.erase(layout.completion);
    if (example.responses[0].is_array()) make_instruction(example.row);
}

// Attaches a reasoning column to the answer, if the example has only one answer.
void take_reasoning(ExampleRow& example, const RowLayout& layout) {
    for (const std::string name : kReasoningKeys) {
        if (!layout.may_use(name)) continue;
        const Json reasoning = example.row.columns.value(name, Json());
        if (!reasoning.is_string() || is_absent(reasoning) || is_in_example(reasoning, example)) continue;
        Json& response = example.responses[0];
        if (response.is_string()) response = Json::array({chat_message("assistant", response)});
        const Json& chat = example.row.chat;
        if (response.size() != 1 || !reasoning_of(response[0]).empty() ||
            (example.is_conversation && std::any_of(chat.begin(), chat.end(), is_answer)))
            return;
        response[0]["reasoning_content"] = reasoning;
        make_instruction(example.row);
        example.used.insert(name);
    }
}

// One non-numeric cell turns a table's entire column into strings. Parsing each cell keeps the valid ones
// from being reported.
Json typed_cell(const Json& value) {
    if (!value.is_string()) return value;
    const std::string text = lower_case(value.get<std::string>());
    if (is_blank(text)) return {};
    return text == "true" || text == "false" ? Json(text == "true") : cell_number(text).value_or(value);
}

void take_margin(ExampleRow& example) {
    const Json margin = typed_cell(example.row.columns.value("margin", Json()));
    if (margin.is_null()) return;
    if (!margin.is_number()) refuse_field("margin", margin, "a number", "Write it as in -1234.5.");
    example.margin = margin;
}

// TRL's and LLaMA-Factory's unpaired formats. Next to a conversation or an "answer", a label may be a class
// instead.
void take_label(ExampleRow& example, const RowLayout& layout) {
    for (const std::string name : {"label", "kto_tag"}) {
        const Json label =
            layout.may_use(name) ? typed_cell(example.row.columns.value(name, Json())) : Json();
        const bool may_be_class =
            name == "label" && (layout.completion.empty() || layout.completion == "answer");
        if (label.is_null() || label == true || label == 1) continue;
        if (label == false || (label == 0 && !may_be_class)) {
            example.is_undesired = true;
        } else if ((!may_be_class || label == 0) && !layout.allows_unused) {
            refuse_field(name, label, "true or false",
                         "False marks a completion to leave out of training. If the column means something "
                         "else, list it in data.extra_columns.");
        }
    }
}

Json as_function_tools(Json tools) {
    for (Json& tool : tools) {
        if (tool.contains("name") && !tool.contains("function"))
            tool = {{"type", "function"}, {"function", tool}};
    }
    return tools;
}

}  // namespace

void set_prompt(Row& row, Json prompt) {
    if (prompt.is_string()) {
        row.prompt = prompt;
    } else if (!prompt.empty()) {
        row.prompt = prompt.back()["content"];
        row.chat = std::move(prompt);
    }
}

void add_chat_context(ExampleRow& example, const RowLayout& layout) {
    Row& row = example.row;
    if (row.chat.is_null() && row.prompt.empty()) return;
    row.was_plain = row.chat.is_null();
    for (const std::string name : {"system", "system_prompt", "system_message"}) {
        if (!layout.may_use(name) || name == layout.prompt) continue;
        const std::string system = optional_text(row.columns, name);
        // A hand-formatted prompt already contains the system prompt.
        if (system.empty() || (row.chat.is_null() && row.prompt.size() > system.size() &&
                               row.prompt.find(system) != std::string::npos))
            continue;
        make_instruction(row);
        if (row.chat.front()["role"] == "system") continue;
        row.chat.insert(row.chat.begin(), chat_message("system", system));
        example.used.insert(name);
    }
    for (const std::string name : {"tools", "functions"}) {
        const Json tools =
            layout.may_use(name) ? stored_json(row.columns, name, Json::value_t::array) : Json();
        example.used.insert(name);
        if (tools.empty() || (row.chat.is_null() && mentions_all_tools(row.prompt, tools))) continue;
        make_instruction(row);
        // LLaMA-Factory lists bare functions.
        if (layout.prompt == "conversations" && as_function_tools(tools) != tools)
            row.columns[name] = as_function_tools(tools);
    }
}

ExampleRow split_row(Row row, const RowLayout& layout) {
    ExampleRow example{std::move(row)};
    if (layout.is_conversation) {
        take_conversation(example, layout.prompt);
    } else if (!layout.completion.empty()) {
        take_completion(example, layout);
    } else if (layout.pair && !(layout.use == RowUse::Prompts && layout.has_prompt_column)) {
        take_pair(example, layout);
    } else if (layout.prompt.empty()) {
        example.row.chat = Json::array({chat_message("user", "")});
    } else {
        take_prompt_field(example, layout);
    }
    if (layout.is_whole_text()) return example;
    add_chat_context(example, layout);
    if (layout.use == RowUse::Pairs && layout.may_use("margin")) take_margin(example);
    if (layout.use == RowUse::Examples && !layout.pair) {
        take_reasoning(example, layout);
        take_label(example, layout);
    }
    return example;
}

Json chat_arguments(const DataConfig& data, const Json& columns) {
    const auto is_for_template = [&](const char* name) {
        return columns.contains(name) && std::ranges::count(data.extra_columns, name) == 0;
    };
    Json arguments = data.chat.arguments;
    for (const char* name : {"functions", "tools"}) {
        Json tools = is_for_template(name) ? stored_json(columns, name, Json::value_t::array) : Json();
        if (!tools.empty())
            arguments["tools"] = name == std::string("tools") ? tools : as_function_tools(tools);
    }
    // verl's column.
    if (is_for_template("enable_thinking") && columns["enable_thinking"].is_boolean())
        arguments["enable_thinking"] = columns["enable_thinking"];
    if (is_for_template("chat_template_kwargs")) {
        if (const Json own = stored_json(columns, "chat_template_kwargs", Json::value_t::object);
            !own.empty())
            arguments.update(own);
    }
    return arguments;
}

}  // namespace reins
