// Infers a table column's type from all its cells, and converts each cell to that type.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/json/json.h"

namespace reins {

// Returns nullopt if conversion would lose information, as for 007 or a twenty-digit integer.
std::optional<Json> cell_number(std::string_view cell, char decimal_mark = '.');

enum class ColumnKind { Text, Number, CommaNumber, Boolean, Structure };

class ColumnStats {
public:
    void add(const std::string& cell, int64_t line);

    // A column that `is_text` may still hold chats.
    ColumnKind kind(bool is_text, bool may_have_decimal_commas) const;
    bool is_empty() const { return non_blank_ == 0; }
    // If most cells are numbers (or chats), the line of the first cell that is not.
    std::optional<int64_t> first_non_number_line() const;
    std::optional<int64_t> first_non_chat_line() const;
    // Whether it holds chats as Python prints them, which is not JSON.
    bool has_python_repr_chats() const { return 2 * python_repr_chats_ > non_blank_; }

private:
    int64_t non_blank_ = 0;
    int64_t missing_ = 0;  // NaN and the like
    int64_t numbers_ = 0;
    int64_t comma_numbers_ = 0;
    bool has_decimal_comma_ = false;  // a comma that cannot be a thousands separator
    int64_t booleans_ = 0;
    int64_t structures_ = 0;
    int64_t chats_ = 0;
    int64_t python_repr_chats_ = 0;
    std::optional<int64_t> first_non_number_;
    std::optional<int64_t> first_non_chat_;
};

// A blank cell is null, unless its column is text.
Json cell_value(std::string cell, ColumnKind kind);

}  // namespace reins
