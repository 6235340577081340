#include "formats/tables/table_cells.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "formats/tables/csv_records.h"
#include "formats/tables/json_builder.h"
#include "formats/tables/row_fields.h"

namespace reins {
namespace {

bool is_missing_marker(std::string_view cell) {
    static constexpr std::array<std::string_view, 9> markers = {"NaN",  "nan",  "NA",   "N/A", "n/a",
                                                                "#N/A", "null", "NULL", "None"};
    return std::ranges::count(markers, cell) > 0;
}

std::optional<bool> cell_boolean(std::string_view cell) {
    if (cell == "true" || cell == "True" || cell == "TRUE") return true;
    if (cell == "false" || cell == "False" || cell == "FALSE") return false;
    return std::nullopt;
}

}  // namespace

std::optional<Json> cell_number(std::string_view cell, char decimal_mark) {
    constexpr size_t max_length = 40;
    cell = trimmed_cell(cell);
    const std::string_view digits = cell.substr(cell.starts_with('-') ? 1 : 0);
    const auto is_digit = [&](size_t at) {
        return at < digits.size() && digits[at] >= '0' && digits[at] <= '9';
    };
    if (cell.size() > max_length || !is_digit(digits.starts_with(decimal_mark) ? 1 : 0) ||
        (digits.starts_with('0') && is_digit(1)) || (decimal_mark != '.' && cell.find('.') != cell.npos))
        return std::nullopt;
    std::string text(cell);
    std::ranges::replace(text, decimal_mark, '.');
    const char* end = text.data() + text.size();
    const auto read = [&](auto number) -> std::optional<Json> {
        const auto [stop, error] = std::from_chars(text.data(), end, number);
        if (stop != end || error != std::errc()) return std::nullopt;
        return Json(number);
    };
    return text.find_first_of(".eE") == std::string::npos ? read(int64_t{0}) : read(0.0);
}

void ColumnStats::add(const std::string& cell, int64_t line) {
    const std::string_view text = trimmed_cell(cell);
    if (text.empty()) return;
    ++non_blank_;
    bool holds_chat = false;
    bool fits_numbers = true;
    if (cell_number(text)) {
        ++numbers_;
        if (text.find('.') == text.npos) ++comma_numbers_;
    } else if (is_missing_marker(text)) {
        ++missing_;
    } else {
        fits_numbers = false;
        if (cell_number(text, ',')) {
            ++comma_numbers_;
            has_decimal_comma_ |= text.size() - text.find(',') != 4 || text.starts_with("0,");
        } else if (cell_boolean(text).has_value()) {
            ++booleans_;
        } else if (text.starts_with("[{'role':") || text.starts_with("[{'content':")) {
            ++python_repr_chats_;
        } else if (text.starts_with('[') || text.starts_with('{')) {
            const std::optional<Json> value = parse_within_limits(cell);
            structures_ += value ? 1 : 0;
            holds_chat = value && is_chat(*value);
        }
    }
    chats_ += holds_chat ? 1 : 0;
    if (!fits_numbers && !first_non_number_) first_non_number_ = line;
    if (!holds_chat && !first_non_chat_) first_non_chat_ = line;
}

ColumnKind ColumnStats::kind(bool is_text, bool may_have_decimal_commas) const {
    if (is_text) return chats_ > 0 && chats_ == non_blank_ ? ColumnKind::Structure : ColumnKind::Text;
    const auto all = [&](int64_t count) { return count > 0 && count + missing_ == non_blank_; };
    if (all(numbers_)) return ColumnKind::Number;
    if (all(comma_numbers_) && may_have_decimal_commas && has_decimal_comma_) return ColumnKind::CommaNumber;
    if (all(booleans_)) return ColumnKind::Boolean;
    return all(structures_) ? ColumnKind::Structure : ColumnKind::Text;
}

std::optional<int64_t> ColumnStats::first_non_number_line() const {
    return 2 * std::max(numbers_, comma_numbers_) > non_blank_ ? first_non_number_ : std::nullopt;
}

std::optional<int64_t> ColumnStats::first_non_chat_line() const {
    return 2 * chats_ > non_blank_ ? first_non_chat_ : std::nullopt;
}

Json cell_value(std::string cell, ColumnKind kind) {
    if (kind == ColumnKind::Text) return Json(std::move(cell));
    const std::string_view text = trimmed_cell(cell);
    if (text.empty() || is_missing_marker(text)) return {};
    if (kind == ColumnKind::Boolean) return Json(cell_boolean(text) == true);
    if (kind == ColumnKind::Structure) return parse_within_limits(cell).value_or(Json());
    return cell_number(text, kind == ColumnKind::CommaNumber ? ',' : '.').value_or(Json());
}

}  // namespace reins
