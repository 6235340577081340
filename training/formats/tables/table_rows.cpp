#include "formats/tables/table_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "formats/tables/field_names.h"
#include "formats/tables/size_limits.h"
#include "formats/tables/table_cells.h"
#include "formats/tables/table_layout.h"

namespace reins {
namespace {

constexpr const char* kQuotingFix =
    "Put the whole cell in quotes and double those inside it. If quotes are plain text in this file, set "
    "data.quotes to never.";

// What a scan of the whole table found.
struct TableSurvey {
    std::vector<ColumnStats> columns;
    std::optional<int64_t> short_line;
    std::optional<int64_t> repeated_header;
    std::optional<int64_t> opening_quote;  // a leading quote that is kept as text
    std::optional<int64_t> total_line;     // the last row, if it looks like a total
    bool has_suspect_quotes = false;
};

struct TableColumn {
    size_t position = 0;
    std::string name;
    ColumnKind kind = ColumnKind::Text;
};

// Concatenating files leaves headers among the rows.
bool repeats_header(const CsvRecord& record, const TableLayout& layout) {
    return std::ranges::equal(
        record.cells, layout.header, {}, [](const std::string& cell) { return trimmed_cell(cell); },
        [](const std::string& name) { return std::string_view(name); });
}

void refuse_extra_cells(const DataFile& file, const CsvRecord& record, size_t width) {
    if (record.cells.size() > kMaxFields) {
        refuse_line(file.name(), record.line, fmt::format("it has more than {} cells", kMaxFields),
                    "Check data.delimiter, or remove columns.");
    }
    for (size_t position = width; position < record.cells.size(); ++position) {
        if (trimmed_cell(record.cells[position]).empty()) continue;
        refuse_line(file.name(), record.line,
                    fmt::format("it has {} cells, and the table has {} column{}", record.cells.size(), width,
                                width == 1 ? "" : "s"),
                    "Put quotes around a cell that holds the delimiter, or check data.delimiter and "
                    "data.header.");
    }
}

// Visits the records that are not blank.
void each_record(DataFile& file, const TableLayout& layout, const std::function<void(CsvRecord&)>& visit) {
    using Outcome = CsvParser::Outcome;
    TextLines lines(file);
    CsvParser parser(layout.dialect);
    CsvRecord& record = parser.record();
    size_t open_bytes = 0;
    std::vector<Problem> errors;
    for (TextLine line; lines.next(line);) {
        if (line.number < layout.first_line) continue;
        const Outcome outcome = parser.feed(line);
        if (outcome == Outcome::TextAfterQuote) {
            refuse_line(
                file.name(), record.line,
                fmt::format("cell {} opens with a quote, but continues after the closing quote{}",
                            record.cells.size() + 1,
                            line.number == record.line ? "" : fmt::format(" on line {}", line.number)),
                kQuotingFix);
        }
        open_bytes = outcome == Outcome::Unfinished ? open_bytes + line.text.size() + 1 : 0;
        if (open_bytes > kMaxRowBytes) break;
        if (outcome == Outcome::Unfinished || record.non_blank() == 0) continue;
        try {
            refuse_extra_cells(file, record, layout.header.size());
        } catch (const InputError& error) {
            errors.push_back(error.problems().front());
            if (errors.size() == kMaxRowErrors) break;
            continue;
        }
        visit(record);
    }
    if (!errors.empty()) throw InputError(errors);
    if (open_bytes == 0) return;
    refuse_line(
        file.name(), record.line,
        fmt::format("cell {} opens with a quote that is not closed{}", record.cells.size() + 1,
                    open_bytes > kMaxRowBytes ? fmt::format(" within {} MiB", kMaxRowBytes >> 20) : ""),
        kQuotingFix);
}

// Two stray quotes merge the rows between them into one cell, which then contains those rows' tabs.
bool may_have_swallowed_rows(const CsvRecord& record) {
    const int64_t breaks = record.last_line - record.line;
    if (breaks == 0 || record.cells.size() == 1) return false;
    int64_t tabs = 0;
    for (const std::string& cell : record.cells) tabs += std::ranges::count(cell, '\t');
    return tabs == breaks * (std::ssize(record.cells) - 1);
}

bool is_total(const std::string& cell) {
    const std::string word = lower_case(cell.substr(0, 8));
    return word == "total" || word == "totals" || word == "total:" || word == "sum";
}

TableSurvey survey_table(DataFile& file, const TableLayout& layout) {
    TableSurvey survey{std::vector<ColumnStats>(layout.header.size())};
    // An empty last name comes from a trailing delimiter, which the rows need not have.
    size_t named = layout.header.size();
    while (named > 1 && !layout.header.front().empty() && layout.header[named - 1].empty()) --named;
    each_record(file, layout, [&](const CsvRecord& record) {
        const auto mark = [&](std::optional<int64_t>& first) { first = first.value_or(record.line); };
        if (repeats_header(record, layout)) return mark(survey.repeated_header);
        if (record.cells.size() < named) mark(survey.short_line);
        survey.total_line = is_total(record.cells.front()) ? std::optional(record.line) : std::nullopt;
        survey.has_suspect_quotes |= record.has_bare_quote || may_have_swallowed_rows(record);
        for (size_t position = 0; position < std::min(record.cells.size(), survey.columns.size());
             ++position) {
            survey.columns[position].add(record.cells[position], record.line);
            if (!layout.dialect.has_quotes && record.cells[position].starts_with('"'))
                mark(survey.opening_quote);
        }
    });
    return survey;
}

// Some programs quote the cells of a TSV file and others never do, so both readings are tried.
TableSurvey survey_and_detect_quotes(DataFile& file, TableLayout& layout) {
    if (layout.dialect.delimiter != '\t' || file.settings().file.quotes != "auto")
        return survey_table(file, layout);
    const auto attempt = [&](bool has_quotes) -> std::optional<TableSurvey> {
        layout.dialect.has_quotes = has_quotes;
        try {
            return survey_table(file, layout);
        } catch (const InputError&) {
            return std::nullopt;  // the final attempt reports the error
        }
    };
    if (const auto quoted = attempt(true); quoted && !quoted->has_suspect_quotes) return *quoted;
    if (const auto plain = attempt(false); plain && !plain->short_line) {
        if (plain->opening_quote) {
            file.warn(
                "data.quotes",
                fmt::format(
                    "The quotes in {} do not follow CSV rules, so they stay in the text, as on line {}.",
                    file.name().string(), *plain->opening_quote),
                "Set this to never if that is right, or to always.");
        }
        return *plain;
    }
    layout.dialect.has_quotes = true;
    return survey_table(file, layout);
}

ColumnKind infer_column_kind(DataFile& file, const std::string& name, const ColumnStats& stats,
                             char delimiter) {
    const std::optional<std::string>& chosen = file.settings().prompt_column;
    const bool is_text = is_text_field(name) || (chosen && lower_case(*chosen) == lower_case(name));
    if (is_text && stats.has_python_repr_chats()) {
        throw InputError(
            "",
            fmt::format("The column \"{}\" of {} holds chats as Python prints them, not as JSON.", name,
                        file.name().string()),
            "Write each with json.dumps, or save the table as JSON Lines or Parquet.");
    }
    if (const auto line = stats.first_non_chat_line(); line && is_text) {
        refuse_line(file.name(), *line,
                    fmt::format("the field \"{}\" is not a JSON list of messages, unlike in most rows", name),
                    "Fix it, or remove the row.");
    }
    const ColumnKind kind = stats.kind(is_text, delimiter != ',');
    if (const auto line = stats.first_non_number_line(); line && !is_text && kind == ColumnKind::Text) {
        file.warn(
            "",
            fmt::format("The column \"{}\" of {} is read as text, since line {} has no plain number in it.",
                        name, file.name().string(), *line),
            "If it should hold numbers, write them as in -1234.5.");
    }
    return kind;
}

std::vector<TableColumn> infer_columns(DataFile& file, const TableLayout& layout, const TableSurvey& survey) {
    std::vector<TableColumn> columns;
    std::vector<std::string> names;
    for (size_t position = 0; position < layout.header.size(); ++position) {
        const std::string& name = layout.header[position];
        if (name.empty() && survey.columns[position].is_empty()) continue;
        columns.push_back({position, name.empty() ? fmt::format("column_{}", position + 1) : name});
        names.push_back(columns.back().name);
    }
    const bool use_lower_case = needs_lower_case(names);
    std::set<std::string> seen;
    for (TableColumn& column : columns) {
        if (use_lower_case) column.name = lower_case(column.name);
        if (!seen.insert(column.name).second) {
            refuse_line(file.name(), layout.first_line - 1,
                        fmt::format("the column \"{}\" appears twice", column.name),
                        "Rename one of them, or check data.header.");
        }
        column.kind =
            infer_column_kind(file, column.name, survey.columns[column.position], layout.dialect.delimiter);
    }
    return columns;
}

void warn_of_odd_rows(DataFile& file, const TableSurvey& survey) {
    const std::string name = file.name().string();
    if (survey.short_line) {
        file.warn(
            "",
            fmt::format("Line {} of {} is the first with too few cells. The missing ones count as blank.",
                        *survey.short_line, name),
            "If a line break splits a cell there, put the cell in quotes.");
    }
    if (survey.total_line) {
        file.warn(
            "",
            fmt::format("Line {} of {} looks like a total, and is read as a row.", *survey.total_line, name),
            "Remove it if it is not a data row.");
    }
    if (survey.repeated_header) {
        file.warn(
            "",
            fmt::format("The header of {} is repeated among the rows, first on line {}, and is skipped.",
                        name, *survey.repeated_header),
            "Remove the repeated header.");
    }
}

RowScanner open_table(DataFile& file, bool is_tsv) {
    TableLayout layout = find_table_layout(file, is_tsv);
    if (layout.header.size() > kMaxFields) {
        throw InputError("", fmt::format("{} has more than {} columns.", file.name().string(), kMaxFields),
                         "Check data.delimiter, or remove columns.");
    }
    const TableSurvey survey = survey_and_detect_quotes(file, layout);
    warn_of_odd_rows(file, survey);
    return [&file, layout, columns = infer_columns(file, layout, survey)](const RowVisitor& visit) {
        each_record(file, layout, [&](CsvRecord& record) {
            if (repeats_header(record, layout)) return;
            record.cells.resize(layout.header.size());
            Row row{.line = record.line};
            auto& fields = row.columns.get_ref<Json::object_t&>();
            fields.reserve(columns.size());
            for (const TableColumn& column : columns)
                fields.emplace_back(column.name,
                                    cell_value(std::move(record.cells[column.position]), column.kind));
            visit(row);
        });
    };
}

}  // namespace

RowScanner open_csv(DataFile& file) {
    return open_table(file, false);
}

RowScanner open_tsv(DataFile& file) {
    return open_table(file, true);
}

}  // namespace reins
