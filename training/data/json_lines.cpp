#include "data/json_lines.h"

#include <fmt/format.h>

#include <set>
#include <tuple>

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

// Looks at each step of the parser within one row, whose own fields are at depth 1.
class RowWatch {
public:
    void see(int depth, Json::parse_event_t event, const Json& parsed) {
        if (depth > kDeepestNesting) {
            throw InputError("", fmt::format("it is nested more than {} deep.", kDeepestNesting),
                             "Flatten that field, or remove it.");
        }
        if (depth == 1 && event == Json::parse_event_t::key &&
            !fields_.insert(parsed.get<std::string>()).second) {
            throw InputError("", fmt::format("the field {} is there twice.", parsed.dump()),
                             "Keep one of them.");
        }
    }

private:
    std::set<std::string> fields_;
};

Row parse_row(const fs::path& file, const TextLine& line) {
    Row row{.line = line.number};
    RowWatch watch;
    try {
        row.columns = Json::parse(line.text, [&](int depth, Json::parse_event_t event, const Json& parsed) {
            watch.see(depth, event, parsed);
            return true;
        });
    } catch (const Json::exception& error) {
        refuse_line(file, line.number, fmt::format("it is not valid JSON ({})", syntax_fault(error)),
                    kOneObjectALine);
    } catch (const InputError& error) {
        refuse_row(file, row, error);
    }
    if (!row.columns.is_object()) {
        refuse_line(file, line.number, fmt::format("it is a JSON {}, not an object", row.columns.type_name()),
                    kOneObjectALine);
    }
    return row;
}

std::vector<Row> parse_rows(const fs::path& file, const std::vector<TextLine>& lines) {
    std::vector<Row> rows;
    rows.reserve(lines.size());
    for (const TextLine& line : lines) rows.push_back(parse_row(file, line));
    return rows;
}

// With the blank lines put back, so that the parser counts as an editor does.
std::string joined_lines(const std::vector<TextLine>& lines) {
    std::string text;
    int64_t number = 1;
    for (const TextLine& line : lines) {
        text.append(line.number - number, '\n').append(line.text);
        number = line.number;
    }
    return text;
}

std::vector<Row> parse_items(const fs::path& file, const std::string& text) {
    using Event = Json::parse_event_t;
    std::vector<Row> rows;
    RowWatch watch;
    const auto next_row = [&] { return Row{.line = std::ssize(rows) + 1, .is_item = true}; };
    // Each item is taken out of the array, which the parser would else search after every one.
    const auto take = [&](int depth, Event event, const Json& parsed) {
        watch.see(depth - 1, event, parsed);
        if (depth != 1 || event == Event::object_start) return true;
        if (event != Event::object_end) {
            throw InputError("",
                             fmt::format("it is a JSON {}, not an object.",
                                         event == Event::value ? parsed.type_name() : "array"),
                             R"(Write each item as an object, such as {"prompt": "Once upon"}.)");
        }
        rows.emplace_back(next_row()).columns = parsed;
        watch = {};
        return false;
    };
    try {
        std::ignore = Json::parse(text, take);
    } catch (const Json::exception& error) {
        const std::string cause = parse_failure(error);
        refuse_row(file, next_row(),
                   {"", fmt::format("it is not valid JSON ({}).", cause.substr(0, cause.find("; last read"))),
                    "Mend the file there: it must be one list of objects."});
    } catch (const InputError& error) {
        refuse_row(file, next_row(), error);
    }
    return rows;
}

}  // namespace

std::vector<Row> read_json_lines(const fs::path& file) {
    return parse_rows(file, read_text_lines(file));
}

std::vector<Row> read_json_rows(const fs::path& file) {
    const std::vector<TextLine> lines = read_text_lines(file);
    if (lines.empty()) return {};
    const std::string& first = lines.front().text;
    if (first[first.find_first_not_of(" \t")] == '[') return parse_items(file, joined_lines(lines));
    if (!Json::accept(first) && Json::accept(joined_lines(lines))) {
        throw InputError("", file.string() + " holds one JSON object, not a list of rows.",
                         R"(Save the rows alone, as in [{"prompt": "Once upon"}, ...].)");
    }
    return parse_rows(file, lines);
}

}  // namespace reins
