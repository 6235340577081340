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
    for (TextLine line; lines.next_filled(line); has_lines = true) {
        if (!line.text.starts_with('{') || !Json::accept(line.text)) return;
    }
    if (!has_lines) return;
    throw InputError("", file.name().string() + " is named as plain text, but every line is a JSON object.",
                     "Rename it to end in .jsonl, or set data.format to jsonl or text.");
}

void note_likely_table(DataFile& file) {
    constexpr int sampled = 100;
    TextLines lines(file);
    int count = 0;
    int64_t tabs = 0;
    for (TextLine line; count < sampled && lines.next_filled(line); ++count) {
        const int64_t own = std::ranges::count(line.text, '\t');
        if (count == 0 && own > 0 && is_usual_field(lower_case(line.text.substr(0, line.text.find('\t'))))) {
            // A header tells by itself, whatever line breaks the cells hold.
            tabs = own;
            count = 2;
            break;
        }
        if (own == 0 || (count > 0 && own != tabs)) return;
        tabs = own;
    }
    if (count < 2) return;
    file.note("data.format",
              fmt::format("{} looks like a table of {} columns with tabs between them, and each whole line "
                          "is read as one text.",
                          file.name().string(), tabs + 1),
              "Set this to tsv to read the columns, or to text to keep the lines.");
}

}  // namespace

RowPass open_plain_text(DataFile& file) {
    if (file.settings().file.format == "auto") {
        refuse_json_objects(file);
        note_likely_table(file);
    }
    return [&file](const RowVisitor& visit) {
        TextLines lines(file);
        for (TextLine line; lines.next_filled(line);) {
            Row row{line.number, line.text};
            visit(row);
        }
    };
}

}  // namespace reins
