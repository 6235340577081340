#include "formats/tables/plain_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/tables/field_names.h"
#include "formats/tables/text_lines.h"

namespace reins {
namespace {

void refuse_json_objects(DataFile& file) {
    TextLines lines(file);
    bool has_lines = false;
    for (TextLine line; lines.next_non_blank(line); has_lines = true) {
        if (!line.text.starts_with('{') || !Json::accept(line.text)) return;
    }
    if (!has_lines) return;
    throw InputError("",
                     file.name().string() + " has a plain-text extension, but every line is a JSON object.",
                     "Rename it to end in .jsonl, or set data.format to jsonl or text.");
}

void warn_of_likely_table(DataFile& file) {
    constexpr int sampled = 100;
    TextLines lines(file);
    int count = 0;
    int64_t tabs = 0;
    for (TextLine line; count < sampled && lines.next_non_blank(line); ++count) {
        const int64_t line_tabs = std::ranges::count(line.text, '\t');
        if (count == 0 && line_tabs > 0 &&
            is_known_field(lower_case(line.text.substr(0, line.text.find('\t'))))) {
            // A header is enough evidence: cells with line breaks would upset the tab count of later lines.
            tabs = line_tabs;
            count = 2;
            break;
        }
        if (line_tabs == 0 || (count > 0 && line_tabs != tabs)) return;
        tabs = line_tabs;
    }
    if (count < 2) return;
    file.warn("data.format",
              fmt::format("{} looks like a table of {} tab-separated columns, but each line "
                          "is read as one string.",
                          file.name().string(), tabs + 1),
              "Set this to tsv to read the columns, or to text to keep the lines.");
}

}  // namespace

RowScanner open_plain_text(DataFile& file) {
    if (file.settings().file.format == "auto") {
        refuse_json_objects(file);
        warn_of_likely_table(file);
    }
    return [&file](const RowVisitor& visit) {
        TextLines lines(file);
        for (TextLine line; lines.next_non_blank(line);) {
            Row row{line.number, line.text};
            visit(row);
        }
    };
}

}  // namespace reins
