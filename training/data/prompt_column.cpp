#include "data/prompt_column.h"

#include <fmt/format.h>

#include <algorithm>

#include "contract/problem.h"

namespace reins {
namespace {

std::string choose_column_fix(const std::vector<std::string>& wanted, const FieldNames& names) {
    for (const std::string& name : wanted) {
        const std::string close = nearest(name, {names.begin(), names.end()});
        if (!close.empty()) return fmt::format("Did you mean \"{}\"? Set data.prompt_column to it.", close);
    }
    return "Set data.prompt_column to the field that holds the prompt.";
}

// A chat with its prompt, and not an answer alone.
bool is_whole_chat(const Json& value) {
    if (!is_chat(value)) return false;
    const Json speaker = value[0].value("role", value[0].value("from", Json()));
    return speaker == "system" || speaker == "developer" || speaker == "user" || speaker == "human";
}

// Beside another text, pairs that mostly share no start are answers to it.
bool pairs_hold_prompts(const std::vector<Row>& rows, const std::array<std::string, 2>& pair) {
    const auto holds_prompt = [&](const Row& row) {
        const Json chosen = row.columns.value(pair[0], Json());
        const Json rejected = row.columns.value(pair[1], Json());
        if (!chosen.is_string() || !rejected.is_string()) return is_whole_chat(chosen);
        return split_shared_prompt(chosen, rejected).prompt.get<std::string>().find(' ') != std::string::npos;
    };
    return 10 * std::ranges::count_if(rows, holds_prompt) >= 9 * std::ssize(rows);
}

// Alpaca's own file has all of each row written out in "text", answer included.
bool texts_hold_outputs(const std::vector<Row>& rows) {
    return std::ranges::all_of(rows, [](const Row& row) {
        const Json text = row.columns.value("text", Json());
        const Json output = row.columns.value("output", Json());
        return text.is_string() && output.is_string() &&
               text.get_ref<const std::string&>().ends_with(output.get_ref<const std::string&>());
    });
}

Json alpaca_chat(const Json& fields, std::string request) {
    Json chat = Json::array();
    if (const std::string system = optional_text(fields, "system"); !system.empty())
        chat.push_back(chat_message("system", system));
    const Json history = fields.value("history", Json());
    const auto is_exchange = [](const Json& turn) {
        return turn.is_array() && turn.size() == 2 && turn[0].is_string() && turn[1].is_string();
    };
    if (!history.is_null() &&
        (!history.is_array() || !std::all_of(history.begin(), history.end(), is_exchange))) {
        throw InputError("", R"(the field "history" is not a list of pairs of texts.)",
                         R"(Write it as [["a request", "its answer"], ...].)");
    }
    for (const Json& turn : history) {
        chat.push_back(chat_message("user", turn[0]));
        chat.push_back(chat_message("assistant", turn[1]));
    }
    if (const std::string input = optional_text(fields, "input"); !input.empty())
        request += (request.empty() ? "" : "\n\n") + input;
    chat.push_back(chat_message("user", request));
    return chat;
}

void take_prompt_column(Row& row, const RowForm& form) {
    const Json& value =
        required_field(row.columns, form.column,
                       "Add the field to this row, or set data.prompt_column to one that every row has.");
    if (!value.is_string() && (form.is_alpaca || !is_chat(value))) {
        refuse_field(form.column, value, "text",
                     "Write the prompt as one JSON string or a list of messages, remove the row, or set "
                     "data.prompt_column to another field.");
    }
    if (form.is_alpaca) {
        row.is_instruction = true;
        return set_prompt(row, alpaca_chat(row.columns, value));
    }
    set_prompt(row, value.is_string() ? value : chat_of_row(row, form.column));
    if (!row.chat.is_null() && row.chat.back()["role"] == "assistant") {
        throw InputError("", "its chat ends with the assistant's message, so there is nothing to answer.",
                         "Remove that message, or move it to a column of its own.");
    }
    row.columns.erase(form.column);
}

}  // namespace

std::optional<std::array<std::string, 2>> pair_fields(const FieldNames& fields) {
    for (const std::string ending : {"", "_messages"}) {
        if (fields.contains("chosen" + ending) && fields.contains("rejected" + ending))
            return std::array{"chosen" + ending, "rejected" + ending};
    }
    return std::nullopt;
}

RowForm form_of_rows(const fs::path& file, const std::vector<Row>& rows,
                     const std::optional<std::string>& prompt_column) {
    RowForm form{.is_named = prompt_column.has_value()};
    FieldNames candidates;  // chats count, or an id beside a chat would pass for the only text
    for (const Row& row : rows) {
        for (const auto& [name, value] : row.columns.items()) {
            form.fields.insert(name);
            if (value.is_string() || is_chat(value)) candidates.insert(name);
        }
    }
    const auto has = [&](const std::string& name) { return form.fields.contains(name); };
    form.pair = pair_fields(form.fields);
    std::vector<std::string> wanted(kPromptFields.begin(), kPromptFields.end());
    if (has("instruction") && (has("input") || has("output") || form.pair)) {
        if (texts_hold_outputs(rows)) std::erase(wanted, "text");
        wanted.emplace_back("instruction");
    }
    if (form.pair) wanted.emplace_back("input");
    if (prompt_column) wanted = {*prompt_column};
    if (const auto found = std::ranges::find_if(wanted, has); found != wanted.end()) {
        form.column = *found;
        form.is_alpaca = !prompt_column && form.column == "instruction";
        return form;
    }
    if (!prompt_column && form.pair && candidates.contains(form.pair->front())) {
        for (const std::string& name : *form.pair) candidates.erase(name);
        if (candidates.empty() || pairs_hold_prompts(rows, *form.pair)) return form;
    } else if (!prompt_column && candidates.size() == 1) {
        form.column = *candidates.begin();
        return form;
    }
    const std::string cause =
        prompt_column ? fmt::format("No row of {} has the field \"{}\"", file.string(), *prompt_column)
                      : fmt::format("It is not clear which field of {} is the prompt", file.string());
    throw InputError("", fmt::format("{}. Its fields: {}.", cause, listed_fields(form.fields)),
                     choose_column_fix(wanted, form.fields));
}

void set_prompt(Row& row, Json prompt) {
    if (prompt.is_string()) {
        row.prompt = prompt;
    } else if (!prompt.empty()) {
        row.prompt = prompt.back()["content"];
        row.chat = std::move(prompt);
    }
}

void make_instruction(Row& row) {
    if (!row.chat.is_null()) return;
    row.chat = Json::array({chat_message("user", row.prompt)});
    row.is_instruction = true;
}

Json chat_of_row(const Row& row, const std::string& column) {
    Json chat = text_or_chat(row.columns, column);
    if (!chat.is_array())
        refuse_field(column, chat, "a list of messages", "Write every row in the same form.");
    if (column != "conversations" || chat.front()["role"] == "system") return chat;
    if (const std::string system = optional_text(row.columns, "system"); !system.empty())
        chat.insert(chat.begin(), chat_message("system", system));
    return chat;
}

SplitPair pair_of_row(const Row& row, const RowForm& form) {
    const auto& [chosen_field, rejected_field] = form.pair.value();
    Json chosen = text_or_chat(row.columns, chosen_field);
    Json rejected = text_or_chat(row.columns, rejected_field);
    if (chosen.is_string() != rejected.is_string()) {
        throw InputError("",
                         fmt::format(R"(one of "{}" and "{}" is text, and the other a chat.)", chosen_field,
                                     rejected_field),
                         "Write both in the same form.");
    }
    if (form.column.empty() || is_whole_chat(chosen)) return split_shared_prompt(chosen, rejected);
    return {Json(), {std::move(chosen), std::move(rejected)}};
}

void take_prompt(Row& row, const RowForm& form) {
    const Json chosen = form.pair && !form.is_named ? row.columns.value(form.pair->front(), Json()) : Json();
    if (!form.column.empty() && !is_whole_chat(chosen)) {
        take_prompt_column(row, form);
        if (is_chat(chosen) || chosen.is_object()) make_instruction(row);
        return;
    }
    // A prompt beside two whole chats only repeats them, as in UltraFeedback.
    set_prompt(row, pair_of_row(row, form).prompt);
    row.is_instruction = !form.column.empty() && row.columns.value(form.column, Json()).is_string();
    row.columns.erase(form.column);
}

}  // namespace reins
