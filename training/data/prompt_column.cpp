#include "data/prompt_column.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "contract/problem.h"
#include "data/text_lines.h"
#include "text/chat.h"

namespace reins {
namespace {

using FieldNames = std::set<std::string>;

bool is_chat(const Json& value) {
    return value.is_array() && !value.empty() && (value[0].contains("role") || value[0].contains("from"));
}

std::string listed_fields(const FieldNames& names) {
    constexpr size_t most = 12;
    if (names.empty()) return "none";
    std::vector<std::string> shown(names.begin(), names.end());
    shown.resize(std::min(most, shown.size()));
    return fmt::format("\"{}\"{}", fmt::join(shown, "\", \""), names.size() > most ? " and more" : "");
}

std::string choose_column_fix(const std::vector<std::string>& wanted, const FieldNames& names) {
    for (const std::string& name : wanted) {
        const std::string close = nearest(name, {names.begin(), names.end()});
        if (!close.empty()) return fmt::format("Did you mean \"{}\"? Set data.prompt_column to it.", close);
    }
    return "Set data.prompt_column to the field that holds the prompt.";
}

std::string prompt_column_of(const fs::path& file, const std::vector<Row>& rows,
                             const std::optional<std::string>& chosen) {
    FieldNames all;
    FieldNames candidates;  // chats count, or an id beside a chat would pass for the only text
    for (const Row& row : rows) {
        for (const auto& [name, value] : row.columns.items()) {
            all.insert(name);
            if (value.is_string() || is_chat(value)) candidates.insert(name);
        }
    }
    std::vector<std::string> wanted = {"prompt", "text", "query", "question", "messages", "conversations"};
    if (chosen) wanted = {*chosen};
    for (const std::string& name : wanted) {
        if (all.contains(name)) return name;
    }
    if (!chosen && candidates.size() == 1) return *candidates.begin();
    const std::string cause =
        chosen ? fmt::format("No row of {} has the field \"{}\"", file.string(), *chosen)
               : fmt::format("It is not clear which field of {} is the prompt", file.string());
    throw InputError("", fmt::format("{}. Its fields: {}.", cause, listed_fields(all)),
                     choose_column_fix(wanted, all));
}

std::string kind_of_value(const Json& value) {
    if (value.is_array()) return "a list";
    if (value.is_object()) return "an object";
    return value.is_null() ? "null" : fmt::format("the {} {}", value.type_name(), value.dump());
}

Json chat_prompt(const fs::path& file, int64_t line, const Json& messages) {
    Json chat;
    try {
        chat = normalized_chat(messages);
    } catch (const InputError& error) {
        refuse_line(file, line, error);
    }
    if (chat.back()["role"] == "assistant") {
        refuse_line(file, line, "its chat ends with the assistant's message, so there is nothing to answer",
                    "Remove that message, or move it to a column of its own.");
    }
    return chat;
}

}  // namespace

void take_prompts(const fs::path& file, std::vector<Row>& rows,
                  const std::optional<std::string>& prompt_column) {
    if (rows.empty()) return;
    const std::string column = prompt_column_of(file, rows, prompt_column);
    for (Row& row : rows) {
        if (!row.columns.contains(column)) {
            FieldNames names;
            for (const auto& field : row.columns.items()) names.insert(field.key());
            refuse_line(file, row.line,
                        fmt::format("it has no field \"{}\" (its fields: {})", column, listed_fields(names)),
                        "Add the field to this row, or set data.prompt_column to one that every row has.");
        }
        if (is_chat(row.columns[column])) row.chat = chat_prompt(file, row.line, row.columns[column]);
        const Json& prompt = row.chat.is_null() ? row.columns[column] : row.chat.back()["content"];
        if (!prompt.is_string()) {
            refuse_line(file, row.line,
                        fmt::format("the field \"{}\" is {}, not text", column, kind_of_value(prompt)),
                        "Write the prompt as one JSON string or a list of messages, remove the row, or set "
                        "data.prompt_column to another field.");
        }
        row.prompt = prompt.get<std::string>();
        row.columns.erase(column);
    }
}

}  // namespace reins
