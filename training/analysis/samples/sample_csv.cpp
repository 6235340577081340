#include "analysis/samples/sample_csv.h"

#include <algorithm>
#include <array>

#include "analysis/index/folded_text.h"
#include "schema/replies/request_fields.h"

namespace reins::index {
namespace {

constexpr std::array kCsvFields = {"id",     "step",   "split",  "set",       "rank",
                                   "row",    "group",  "pass",   "prompt",    "response",
                                   "finish", "length", "reward", "advantage", "kl"};
constexpr std::array kCsvEpisodeFields = {"turn_count", "call_count", "turns", "turn_stats"};

// A spreadsheet would convert "007", "1/2", "$5", "3 May", "Sept2" and "true".
bool looks_like_a_value(std::string_view text) {
    constexpr size_t max_date_length = 30;
    constexpr std::array months = {"jan", "feb", "mar", "apr", "may", "jun",
                                   "jul", "aug", "sep", "oct", "nov", "dec"};
    if (text.find_first_not_of("0123456789., ") == std::string_view::npos) return true;
    if (text.size() > max_date_length) return false;
    const std::string lower = folded(text);
    const size_t digit = lower.find_first_of("0123456789");
    if (digit == std::string::npos) return lower == "true" || lower == "false";
    return lower.find_first_not_of(".( $€£¥") == digit ||
           std::ranges::any_of(months, [&](const char* month) { return lower.starts_with(month); });
}

bool needs_apostrophe(std::string_view text) {
    constexpr std::array formula_starts = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};
    if (text.starts_with('\t') || text.starts_with('\r')) return true;
    const size_t start = text.find_first_not_of(std::string_view(" \t\r\n\0", 5));
    if (start == std::string_view::npos) return false;
    text.remove_prefix(start);
    return std::ranges::any_of(formula_starts,
                               [&](const char* prefix) { return text.starts_with(prefix); }) ||
           looks_like_a_value(text);
}

std::string csv_text(std::string_view text) {
    std::string cell = needs_apostrophe(text) ? "\"'" : "\"";
    for (const char byte : text) cell.append(byte == '"' ? 2 : 1, byte);
    return cell += '"';
}

std::string csv_cell(const Json& value) {
    if (value.is_null()) return "";
    if (value.is_string()) return csv_text(value.get_ref<const std::string&>());
    return value.is_structured() ? csv_text(value.dump()) : value.dump();
}

std::string end_csv_line(std::string cells) {
    cells.pop_back();
    return cells += "\r\n";
}

}  // namespace

std::string csv_header(const Summary& summary) {
    std::string header = "\xEF\xBB\xBF";
    for (const char* field : kCsvFields) header.append(field).push_back(',');
    if (summary.episodes > 0) {
        for (const char* field : kCsvEpisodeFields) header.append(field).push_back(',');
    }
    for (const std::string& reward : summary.rewards) header += csv_text("rewards/" + reward) + ',';
    for (const ColumnSummary& column : summary.columns) header += csv_text("columns/" + column.name) + ',';
    return end_csv_line(std::move(header));
}

std::string csv_line(const Summary& summary, const Json& row) {
    std::string cells;
    const auto add = [&](const Json& object, const char* key) {
        cells += csv_cell(field_of(object, key)) + ',';
    };
    for (const char* field : kCsvFields) add(row, field);
    if (summary.episodes > 0) {
        Json episode = {{"call_count", 0}};  // a row omits a count of 0
        episode.update(row);
        for (const char* field : kCsvEpisodeFields) add(episode, field);
    }
    for (const std::string& reward : summary.rewards) add(field_of(row, "rewards"), reward.c_str());
    for (const ColumnSummary& column : summary.columns) add(field_of(row, "columns"), column.name.c_str());
    return end_csv_line(std::move(cells));
}

}  // namespace reins::index
