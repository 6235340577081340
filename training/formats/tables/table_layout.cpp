#include "formats/tables/table_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <span>

#include "formats/tables/field_names.h"
#include "formats/tables/row.h"
#include "formats/tables/table_cells.h"

namespace reins {
namespace {

using Records = std::span<const CsvRecord>;

constexpr std::string_view kDelimiters = "\t,;|";
constexpr size_t kSampledRecords = 100;
constexpr size_t kMaxTitleRecords = 30;  // records

std::optional<char> chosen_delimiter(const std::optional<std::string>& setting) {
    if (!setting) return std::nullopt;
    if (*setting == "tab" || *setting == "\\t") return '\t';
    if (*setting == "none") return kNoDelimiter;
    if (setting->size() == 1 && setting->find_first_of("\"\r\n") == std::string::npos)
        return setting->front();
    throw InputError("data.delimiter", fmt::format("\"{}\" cannot be a delimiter.", *setting),
                     "Use one ASCII character, tab, or none for a single column.");
}

bool is_number_cell(std::string_view cell) {
    return cell_number(cell) || cell_number(cell, ',');
}

// Neither a number nor a sentence.
bool could_be_name(std::string_view cell) {
    constexpr size_t max_length = 40;
    cell = trimmed_cell(cell);
    return cell.empty() || (cell.size() <= max_length && !is_number_cell(cell) &&
                            cell.find_last_of("?!.:") != cell.size() - 1);
}

int64_t word_count(std::string_view cell) {
    cell = trimmed_cell(cell);
    return cell.empty() ? 0 : std::ranges::count(cell, ' ') + 1;
}

bool is_one_word_name(const std::string& cell) {
    return could_be_name(cell) && word_count(cell) <= 1;
}

// The most frequent value of `measure`. Ties go to the largest.
template <typename Measure>
size_t modal_count(Records records, Measure measure) {
    std::map<size_t, int> frequency;
    for (const CsvRecord& record : records) ++frequency[std::invoke(measure, record)];
    std::pair<int, size_t> best{0, 1};
    for (const auto& [count, times] : frequency) best = std::max(best, {times, count});
    return best.second;
}

size_t cell_count(const CsvRecord& record) {
    return record.cells.size();
}

size_t count_of_width(Records records, size_t width) {
    return std::ranges::count(records, width, cell_count);
}

// Whether `test` holds for more than `fraction` of the column's non-blank cells. False if there are none.
template <typename Test>
bool column_is(Records records, size_t column, double fraction, Test test) {
    int non_blank = 0;
    int passed = 0;
    for (const CsvRecord& record : records) {
        if (column >= record.cells.size() || trimmed_cell(record.cells[column]).empty()) continue;
        ++non_blank;
        passed += test(record.cells[column]) ? 1 : 0;
    }
    return passed > fraction * non_blank;
}

enum class FirstRecord { Header, Data, Unclear };

// Classifies a first record that contains no known field name.
FirstRecord classify_first_record(Records records) {
    const std::vector<std::string>& cells = records.front().cells;
    if (std::ranges::any_of(cells, is_number_cell)) return FirstRecord::Data;
    bool is_over_numbers = false;
    bool is_over_sentences = false;
    for (size_t column = 0; column < cells.size(); ++column) {
        if (column > 0 && trimmed_cell(cells[column]).empty()) continue;  // pandas' index has no name
        is_over_numbers |= column_is(records.subspan(1), column, 0.7, is_number_cell);
        is_over_sentences |= column_is(records.subspan(1), column, 0.7,
                                       [](const std::string& cell) { return word_count(cell) > 2; });
    }
    const bool are_names = std::ranges::all_of(cells, could_be_name);
    const bool are_short = are_names && std::ranges::all_of(cells, [](const std::string& cell) {
                               return word_count(cell) <= 2;
                           });
    if (is_over_numbers) return are_short ? FirstRecord::Header : FirstRecord::Unclear;
    if (!are_short) return FirstRecord::Data;
    // Alone on its line, "Hello" may be a prompt; "review" or "user_request" is not.
    const bool are_identifiers =
        cells.size() > 1
            ? std::ranges::all_of(cells, is_one_word_name)
            : cells[0].find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
    return are_identifiers && is_over_sentences ? FirstRecord::Header : FirstRecord::Unclear;
}

class LayoutFinder {
public:
    explicit LayoutFinder(DataFile& file)
        : file_(file),
          settings_(file.settings().file),
          delimiter_(chosen_delimiter(settings_.delimiter)),
          header_line_(settings_.header.value_or(0)) {
        read_first_lines();
    }

    TableLayout find(bool is_tsv) {
        const char delimiter = delimiter_ ? *delimiter_ : find_delimiter(is_tsv);
        TableLayout layout{{delimiter, settings_.quotes != "never"}, {}, first_line_};
        const std::vector<CsvRecord> records = sample(delimiter);
        if (header_line_ > 0 && (records.empty() || records.front().line != header_line_)) {
            throw InputError(
                "data.header", fmt::format("{} has nothing on line {}.", name(), header_line_),
                "Set this to the line of the column names, counted from 1, or 0 if there is none.");
        }
        if (records.empty()) return layout;
        const std::optional<size_t> header = find_header(records);
        layout.dialect.is_padded =
            (header || delimiter != '\t') && has_padded_cells(records[header.value_or(0)], delimiter);
        if (!header) {
            layout.header.resize(modal_count(records, cell_count));
            return layout;
        }
        const CsvRecord& names = records[*header];
        for (const std::string& cell : names.cells) layout.header.emplace_back(trimmed_cell(cell));
        layout.first_line = names.last_line + 1;
        if (*header > 0) {
            file_.warn(
                "data.header",
                fmt::format(
                    "Line {} of {} is read as the header, and the lines above it are skipped as a title.",
                    names.line, name()),
                fmt::format("Set this to {} if that is right, or to 0 if there is no header.", names.line));
        }
        return layout;
    }

private:
    std::string name() const { return file_.name().string(); }

    void read_first_lines() {
        constexpr size_t max_lines = 2000;
        constexpr size_t max_bytes = size_t{1} << 18;
        TextLines lines(file_);
        size_t bytes = 0;
        for (TextLine line; lines_.size() < max_lines && bytes < max_bytes;) {
            is_whole_file_ = !lines.next(line);
            if (is_whole_file_) return;
            if (line.number == 1 && line.text.size() == 5 && line.text.starts_with("sep=")) {  // Excel's
                if (!delimiter_) delimiter_ = line.text.back();
                first_line_ = 2;
            } else if (line.number == 1 && line.text.starts_with("```") && !settings_.header) {
                refuse_line(file_.name(), 1, "it opens a Markdown code block",
                            "Remove this line, and the one that closes the block.");
            } else if (line.number >= header_line_ && !(lines_.empty() && line.is_blank)) {
                bytes += line.text.size();
                lines_.push_back(line);
            }
        }
    }

    // Returns the first non-blank records, trimmed. A line whose quotes do not parse with this delimiter is
    // split without quoting.
    std::vector<CsvRecord> sample(char delimiter) const {
        using Outcome = CsvParser::Outcome;
        std::vector<CsvRecord> records;
        for (size_t start = 0; start < lines_.size() && records.size() < kSampledRecords;) {
            CsvParser parser({delimiter, settings_.quotes != "never", true});
            size_t end = start;
            Outcome outcome = Outcome::Unfinished;
            while (outcome == Outcome::Unfinished && end < lines_.size())
                outcome = parser.feed(lines_[end++]);
            if (outcome == Outcome::Unfinished && !is_whole_file_ && !records.empty()) break;
            CsvRecord record = std::move(parser.record());
            if (outcome != Outcome::Record) {
                CsvParser plain({delimiter, false});
                plain.feed(lines_[start]);
                record = std::move(plain.record());
                end = start + 1;
            }
            if (record.non_blank() > 0) records.push_back(std::move(record));
            start = end;
        }
        return records;
    }

    bool has_padded_cells(const CsvRecord& record, char delimiter) const {
        CsvParser parser({delimiter, settings_.quotes != "never"});
        parser.feed(*std::ranges::find(lines_, record.line, &TextLine::number));
        const std::vector<std::string>& cells = parser.record().cells;
        return cells.size() > 1 && std::all_of(cells.begin() + 1, cells.end(),
                                               [](const std::string& cell) { return cell.starts_with(' '); });
    }

    bool is_known_name(const std::string& cell) const {
        const std::optional<std::string>& chosen = file_.settings().prompt_column;
        const std::string lower = lower_case(trimmed_cell(cell));
        return is_known_field(lower) || (chosen && lower == lower_case(*chosen));
    }

    // Finds the first record with a known field name, unless that name is also a value in its column, as
    // "question" may be.
    std::optional<size_t> named_header(Records records) const {
        if (settings_.header == 0) return std::nullopt;
        for (size_t at = 0; at < std::min(header_line_ > 0 ? 1 : kMaxTitleRecords, records.size()); ++at) {
            const std::vector<std::string>& cells = records[at].cells;
            const Records below = records.subspan(at + 1);
            if (at > 0 && (!std::ranges::all_of(cells, could_be_name) ||
                           (cells.size() > 1 && 2 * count_of_width(below, cells.size()) < below.size())))
                continue;
            for (size_t column = 0; column < cells.size(); ++column) {
                const auto has_same_value = [&](const CsvRecord& other) {
                    return column < other.cells.size() && other.cells[column] == cells[column] &&
                           other.cells != cells;
                };
                if (is_known_name(cells[column]) &&
                    ((at == 0 && std::ranges::all_of(cells, is_one_word_name)) ||
                     std::ranges::none_of(records, has_same_value)))
                    return at;
            }
        }
        return std::nullopt;
    }

    std::optional<char> delimiter_by_names() const {
        std::optional<char> best;
        std::pair<int64_t, size_t> best_rank;  // the earliest, and then the widest
        for (const char delimiter : kDelimiters) {
            const std::vector<CsvRecord> records = sample(delimiter);
            const std::optional<size_t> at = named_header(records);
            if (!at) continue;
            const std::pair rank{-records[*at].line, records[*at].cells.size()};
            if (best && rank <= best_rank) continue;
            best = rank.second > 1 ? delimiter : kNoDelimiter;
            best_rank = rank;
        }
        return best;
    }

    // True of a comma in prose, for example.
    bool is_always_before_space(char delimiter) const {
        return std::ranges::all_of(lines_, [&](const TextLine& line) {
            const auto is_tight = [&](char one, char next) { return one == delimiter && next != ' '; };
            return std::ranges::adjacent_find(line.text, is_tight) == line.text.end();
        });
    }

    char find_delimiter(bool is_tsv) const {
        const auto has_tab = [](const TextLine& line) { return line.text.find('\t') != std::string::npos; };
        if (is_tsv && std::ranges::any_of(lines_, has_tab)) return '\t';
        if (const std::optional<char> named = delimiter_by_names()) return *named;

        std::string likeliest;
        size_t most_rows = 0;
        std::string uneven;
        for (const char delimiter : kDelimiters) {
            const std::vector<CsvRecord> records = sample(delimiter);
            if (records.empty()) continue;
            const size_t width = modal_count(records, cell_count);
            const size_t rows = count_of_width(records, width);
            const std::vector<std::string>& first = records.front().cells;
            const bool is_prose = is_always_before_space(delimiter);
            if (is_tsv && is_prose) continue;
            if ((width > 1 && (rows == records.size() || (!is_prose && 3 * rows >= 2 * records.size()))) ||
                (first.size() > 1 && !is_prose && std::ranges::all_of(first, is_one_word_name))) {
                if (rows > most_rows) likeliest.clear();
                if (rows >= most_rows) likeliest += delimiter;
                most_rows = std::max(most_rows, rows);
            } else if (2 * count_of_width(records, 1) < records.size() && !is_prose) {
                uneven += delimiter;
            }
        }
        if (likeliest.size() == 1 || likeliest.starts_with('\t')) return likeliest.front();
        if (likeliest.empty() && (is_tsv || uneven.empty())) return kNoDelimiter;
        const auto shown = [](char delimiter) { return Json(std::string(1, delimiter)).dump(); };
        throw InputError("data.delimiter",
                         likeliest.empty() ? fmt::format("Most lines of {} contain {}, but the count varies.",
                                                         name(), shown(uneven[0]))
                                           : fmt::format("Both {} and {} divide the lines of {} evenly.",
                                                         shown(likeliest[0]), shown(likeliest[1]), name()),
                         "Set this to the character between its cells, or to none for a single column.");
    }

    [[noreturn]] void refuse_unclear_header(int64_t line) const {
        throw InputError("data.header",
                         fmt::format("It is not clear whether line {} of {} names the columns, or is a row.",
                                     line, name()),
                         fmt::format("Set this to {} if it is the header, or to 0 if there is none.", line));
    }

    std::optional<size_t> find_header(Records records) {
        if (settings_.header) return header_line_ > 0 ? std::optional<size_t>(0) : std::nullopt;
        if (const std::optional<size_t> at = named_header(records)) {
            const CsvRecord& header = records[*at];
            const bool is_separated = *at <= 1 || records[*at - 1].last_line + 1 < header.line;
            const auto is_narrower = [&](const CsvRecord& above) {
                return above.non_blank() < header.non_blank();
            };
            if (!is_separated && !std::ranges::all_of(records.first(*at), is_narrower))
                refuse_unclear_header(header.line);
            return at;
        }
        // A title has fewer non-blank cells than a row. So does a header, if pandas' index column is unnamed.
        const size_t typical = modal_count(records, &CsvRecord::non_blank);
        size_t at = 0;
        while (at + 1 < records.size() &&
               records[at].non_blank() + (records[at].cells[0].empty() ? 1 : 0) < typical)
            ++at;
        if (records[0].non_blank() > 1 && classify_first_record(records) == FirstRecord::Data &&
            classify_first_record(records.subspan(at)) == FirstRecord::Data)
            at = 0;
        const FirstRecord first = classify_first_record(records.subspan(at));
        if (first == FirstRecord::Header) return at;
        if (first == FirstRecord::Unclear || at > 0) refuse_unclear_header(records[at].line);
        file_.warn(
            "data.header",
            fmt::format("{} seems to have no header, so line {} is a row, and the columns are column_1 "
                        "and so on.",
                        name(), records[0].line),
            "Set this to 0 if that is right, or to the header's line.");
        return std::nullopt;
    }

    DataFile& file_;
    const DataFileConfig& settings_;
    std::optional<char> delimiter_;
    int64_t header_line_;  // 0 unless it is set
    int64_t first_line_ = 1;
    std::vector<TextLine> lines_;
    bool is_whole_file_ = false;
};

}  // namespace

TableLayout find_table_layout(DataFile& file, bool is_tsv) {
    return LayoutFinder(file).find(is_tsv);
}

}  // namespace reins
