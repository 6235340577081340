#include "data/prompt_column.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "contract/problem.h"
#include "data/text_lines.h"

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
    std::vector<std::string> wanted = {"prompt", "text", "query", "question"};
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
    if (is_chat(value)) return "a list of chat messages";
    if (value.is_array()) return "a list";
    if (value.is_object()) return "an object";
    return value.is_null() ? "null" : fmt::format("the {} {}", value.type_name(), value.dump());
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
        const Json& prompt = row.columns[column];
        if (!prompt.is_string()) {
            refuse_line(file, row.line,
                        fmt::format("the field \"{}\" is {}, not text", column, kind_of_value(prompt)),
                        "Write the prompt as one JSON string, remove the row, or set data.prompt_column to "
                        "another field.");
        }
        row.prompt = prompt.get<std::string>();
        row.columns.erase(column);
    }
}

}  // namespace reins
