#include "data/rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "contract/problem.h"
#include "data/json_lines.h"
#include "data/prompt_column.h"
#include "data/text_lines.h"

namespace reins {
namespace {

std::vector<Row> read_plain_prompts(const fs::path& file) {
    std::vector<Row> rows;
    for (TextLine& line : read_text_lines(file)) rows.push_back({line.number, std::move(line.text)});
    const auto is_json_object = [](const Row& row) {
        return row.prompt.starts_with('{') && Json::accept(row.prompt);
    };
    if (!rows.empty() && std::ranges::all_of(rows, is_json_object)) {
        throw InputError("", file.string() + " is named as plain text, but every line is a JSON object.",
                         "Rename it to end in .jsonl.");
    }
    return rows;
}

struct RowFormat {
    std::vector<Row> (*read)(const fs::path& file);
    bool has_columns;
};

RowFormat format_of(const fs::path& file) {
    static const std::map<std::string, RowFormat> formats = {
        {".json", {read_json_rows, true}},
        {".jsonl", {read_json_lines, true}},
        {".ndjson", {read_json_lines, true}},
        {".txt", {read_plain_prompts, false}},
    };
    std::string ending = file.extension().string();
    for (char& letter : ending) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    if (formats.contains(ending)) return formats.at(ending);
    throw InputError("",
                     ending.empty() ? file.string() + " has no ending that tells its format."
                                    : fmt::format("Cannot read prompts from {}: {} files are not supported.",
                                                  file.string(), ending),
                     "Give a .txt file with one prompt a line, a .jsonl file with one JSON object a line "
                     "(in pandas: to_json(FILE, orient=\"records\", lines=True)), or a .json file with a "
                     "list of objects.");
}

}  // namespace

std::vector<Row> read_raw_rows(const fs::path& file) {
    std::vector<Row> rows = format_of(file).read(file);
    if (rows.empty()) throw InputError("", file.string() + " has no rows.", "Put at least one prompt in it.");
    return rows;
}

bool has_columns(const fs::path& file) {
    return format_of(file).has_columns;
}

std::vector<Row> read_rows(const fs::path& file, const std::optional<std::string>& prompt_column) {
    std::vector<Row> rows = read_raw_rows(file);
    if (!has_columns(file)) return rows;
    RowForm form = form_of_rows(file, rows, prompt_column);
    // Such a prompt is taken as it stands, whatever lies beside it.
    if (std::ranges::count(kPromptFields, form.column) > 0) form.pair.reset();
    for (Row& row : rows) {
        try {
            take_prompt(row, form);
        } catch (const InputError& error) {
            refuse_row(file, row, error);
        }
    }
    return rows;
}

void refuse_row(const fs::path& file, const Row& row, const InputError& error) {
    const Problem& problem = error.problems().front();
    throw InputError(problem.key,
                     fmt::format("{}, {} {}: {}", file.string(), row.unit(), row.line, problem.message),
                     problem.fix);
}

}  // namespace reins
