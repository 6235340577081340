#include "formats/tables/csv_records.h"

#include <algorithm>
#include <new>

#include "formats/tables/size_limits.h"

namespace reins {

std::string_view trimmed_cell(std::string_view cell) {
    for (size_t before = 0; before != cell.size();) {
        before = cell.size();
        for (const std::string_view space : {" ", "\t", "\xC2\xA0"}) {
            if (cell.starts_with(space)) cell.remove_prefix(space.size());
            if (cell.ends_with(space)) cell.remove_suffix(space.size());
        }
    }
    return cell;
}

size_t CsvRecord::non_blank() const {
    return std::ranges::count_if(cells, [](const std::string& cell) { return !trimmed_cell(cell).empty(); });
}

// No line contains a zero byte, so '\0' can mean "no quote" and "no delimiter".
CsvParser::CsvParser(const Dialect& dialect) {
    csv_init(&parser_, CSV_STRICT);
    csv_set_blk_size(&parser_, size_t{1} << 16);
    csv_set_delim(&parser_, dialect.delimiter);
    csv_set_quote(&parser_, dialect.has_quotes ? '"' : '\0');
    if (!dialect.is_padded) csv_set_space_func(&parser_, [](unsigned char) { return 0; });
}

CsvParser::~CsvParser() {
    csv_free(&parser_);
}

CsvParser::Outcome CsvParser::feed(const TextLine& line) {
    record_.last_line = line.number;
    if (!is_open_) {
        record_.line = line.number;
        record_.cells.clear();
        record_.has_bare_quote = false;
        if (line.is_blank) return Outcome::Record;
        is_open_ = true;
    }
    if (!parse(line.text) || !parse("\n")) return Outcome::TextAfterQuote;
    return is_open_ ? Outcome::Unfinished : Outcome::Record;
}

bool CsvParser::parse(std::string_view text) {
    const auto end_cell = [](void* cell, size_t size, void* self) {
        std::vector<std::string>& cells = static_cast<CsvParser*>(self)->record_.cells;
        if (cells.size() <= kMaxFields) cells.emplace_back(size > 0 ? static_cast<char*>(cell) : "", size);
    };
    const auto end_record = [](int /*last*/, void* self) { static_cast<CsvParser*>(self)->is_open_ = false; };
    while (true) {
        text.remove_prefix(csv_parse(&parser_, text.data(), text.size(), end_cell, end_record, this));
        if (text.empty()) return true;
        if (csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
        // Reject text after a closing quote, as in `"Hello" she said`: lenient mode would swallow the next
        // rows.
        if (parser_.quoted != 0) return false;
        // Accept a quote inside an unquoted cell, as in `5" nails`.
        record_.has_bare_quote = true;
        csv_set_opts(&parser_, 0);
        text.remove_prefix(csv_parse(&parser_, text.data(), 1, end_cell, end_record, this));
        csv_set_opts(&parser_, CSV_STRICT);
    }
}

}  // namespace reins
