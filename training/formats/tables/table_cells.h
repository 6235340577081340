// Finds what kind of value a table's column holds, from all of its cells, and reads each cell as that.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/json/json.h"

namespace reins {

// Empty for what would not survive as a number, such as 007 or twenty digits.
std::optional<Json> cell_number(std::string_view cell, char decimal_mark = '.');

enum class ColumnKind { Text, Number, CommaNumber, Flag, Structure };

class ColumnTally {
public:
    void see(const std::string& cell, int64_t line);

    // A column that `is_text` may still hold chats.
    ColumnKind kind(bool is_text, bool may_have_decimal_commas) const;
    bool is_empty() const { return filled_ == 0; }
    // Where most cells are numbers or most are chats, the line of the first that is not.
    std::optional<int64_t> line_among_numbers() const;
    std::optional<int64_t> line_among_chats() const;
    // Whether it holds chats as Python prints them, which is not JSON.
    bool has_printed_chats() const { return 2 * printed_chats_ > filled_; }

private:
    int64_t filled_ = 0;
    int64_t missing_ = 0;  // NaN and the like
    int64_t numbers_ = 0;
    int64_t comma_numbers_ = 0;
    bool has_decimal_comma_ = false;  // one that cannot be a thousands mark
    int64_t flags_ = 0;
    int64_t structures_ = 0;
    int64_t chats_ = 0;
    int64_t printed_chats_ = 0;
    std::optional<int64_t> first_no_number_;
    std::optional<int64_t> first_no_chat_;
};

// A blank cell is null, unless its column is text.
Json cell_value(std::string cell, ColumnKind kind);

}  // namespace reins
