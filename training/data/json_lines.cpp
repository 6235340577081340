#include "data/json_lines.h"

#include <fmt/format.h>

#include <set>

#include "data/text_lines.h"

namespace reins {
namespace {

// Copying and printing JSON recurse, so deep nesting would overflow the stack.
constexpr int kDeepestNesting = 64;
constexpr const char* kOneObjectALine =
    R"(Write one whole JSON object on each line, such as {"prompt": "Once upon"}.)";

// The parser counts lines within the one line it is given, and quotes input of any length.
std::string syntax_fault(const Json::exception& error) {
    std::string cause = parse_failure(error);
    const size_t column = cause.find("column ");
    if (column != std::string::npos) cause.replace(0, column, "at ");
    return cause.substr(0, cause.find("; last read"));
}

Json parse_row(const fs::path& file, const TextLine& line) {
    std::set<std::string> fields;
    const auto watch = [&](int depth, Json::parse_event_t event, const Json& parsed) {
        if (depth > kDeepestNesting) {
            refuse_line(file, line.number, fmt::format("it is nested more than {} deep", kDeepestNesting),
                        "Flatten that field, or remove it.");
        }
        if (depth == 1 && event == Json::parse_event_t::key &&
            !fields.insert(parsed.get<std::string>()).second) {
            refuse_line(file, line.number, fmt::format("the field {} is there twice", parsed.dump()),
                        "Keep one of them.");
        }
        return true;
    };
    Json row;
    try {
        row = Json::parse(line.text, watch);
    } catch (const Json::exception& error) {
        refuse_line(file, line.number, fmt::format("it is not valid JSON ({})", syntax_fault(error)),
                    kOneObjectALine);
    }
    if (!row.is_object()) {
        refuse_line(file, line.number, fmt::format("it is a JSON {}, not an object", row.type_name()),
                    kOneObjectALine);
    }
    return row;
}

}  // namespace

std::vector<Row> read_json_lines(const fs::path& file) {
    std::vector<Row> rows;
    for (const TextLine& line : read_text_lines(file)) {
        Json fields = parse_row(file, line);
        rows.push_back({line.number, "", std::move(fields)});
    }
    return rows;
}

}  // namespace reins
