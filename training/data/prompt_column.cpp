#include "data/prompt_column.h"

#include <fmt/format.h>

#include <algorithm>

#include "contract/records.h"
#include "contract/text_template.h"
#include "data/field_names.h"

namespace reins {
namespace {

std::string choose_column_fix(const std::vector<std::string>& wanted, const FieldNames& names) {
    for (const std::string& name : wanted) {
        const std::string close = nearest(name, {names.begin(), names.end()});
        if (!close.empty()) return fmt::format("Did you mean \"{}\"? Set data.prompt_column to it.", close);
    }
    return "Set data.prompt_column to the field that holds the prompt.";
}

// Beside another text, pairs that mostly share no start are answers to it.
bool pairs_hold_prompts(const FieldSurvey& survey, const std::string& chosen) {
    return 10 * survey.pairs_with_prompts.at(chosen) >= 9 * survey.rows;
}

// As it is spelled there, or "".
std::string field_named(const std::string& name, const FieldNames& fields) {
    if (fields.contains(name)) return name;
    const auto found = std::ranges::find(fields, lower_case(name), lower_case);
    return found == fields.end() ? "" : *found;
}

std::vector<std::string> template_names(const DataConfig& data) {
    try {
        return TextTemplate(data.prompt_template.value_or("{prompt}")).names();
    } catch (const InputError&) {
        return {};  // it is refused as a setting
    }
}

// The fields with text that data.template names, the one with the most of it first.
std::vector<std::string> template_fields(const FieldSurvey& survey, const DataConfig& data) {
    std::vector<std::string> fields;
    for (const std::string& name : template_names(data)) {
        const std::string field = field_named(name, survey.fields);
        if (name != "prompt" && !data.draw.contains(name) && survey.text_bytes.contains(field))
            fields.push_back(field);
    }
    std::stable_sort(fields.begin(), fields.end(), [&](const std::string& one, const std::string& other) {
        return survey.text_bytes.at(one) > survey.text_bytes.at(other);
    });
    return fields;
}

bool template_wants_prompt(const DataConfig& data) {
    return std::ranges::any_of(template_names(data), [](const std::string& name) {
        return name == "prompt" || name == kRawPromptColumn;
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
    if (!form.keeps_column) row.columns.erase(form.column);
}

}  // namespace

std::optional<std::array<std::string, 2>> pair_fields(const FieldNames& fields) {
    for (const std::string ending : {"", "_messages"}) {
        if (fields.contains("chosen" + ending) && fields.contains("rejected" + ending))
            return std::array{"chosen" + ending, "rejected" + ending};
    }
    return std::nullopt;
}

RowForm form_of_rows(const fs::path& file, const FieldSurvey& survey, const DataConfig& data) {
    const std::optional<std::string>& prompt_column = data.prompt_column;
    RowForm form{
        .fields = survey.fields, .is_named = prompt_column.has_value(), .pair = pair_fields(survey.fields)};
    const std::vector<std::string> in_template = template_fields(survey, data);
    const auto with_column = [&](const std::string& column) {
        form.column = column;
        form.keeps_column = std::ranges::count(in_template, column) > 0;
        return form;
    };
    const auto has = [&](const std::string& name) { return form.fields.contains(name); };
    std::vector<std::string> wanted(kPromptFields.begin(), kPromptFields.end());
    if (has("instruction") && (has("input") || has("output") || form.pair)) {
        if (survey.texts_hold_outputs) std::erase(wanted, "text");
        wanted.emplace_back("instruction");
    }
    if (form.pair) wanted.emplace_back("input");
    if (prompt_column) {
        const std::string field = field_named(*prompt_column, form.fields);
        wanted = {field.empty() ? *prompt_column : field};
    }
    if (const auto found = std::ranges::find_if(wanted, has); found != wanted.end()) {
        form.is_alpaca = !prompt_column && *found == "instruction";
        return with_column(*found);
    }
    FieldNames candidates = survey.chats;  // they count, or an id beside a chat would pass for the only text
    for (const auto& text : survey.text_bytes) candidates.insert(text.first);
    if (!prompt_column && form.pair && candidates.contains(form.pair->front())) {
        for (const std::string& name : *form.pair) candidates.erase(name);
        if (candidates.empty() || pairs_hold_prompts(survey, form.pair->front())) return form;
    } else if (!prompt_column && candidates.size() == 1) {
        return with_column(*candidates.begin());
    }
    if (!prompt_column && !in_template.empty() && !template_wants_prompt(data))
        return with_column(in_template.front());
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
