#include "base/json/json_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace reins {
namespace {

bool needs_no_escaping(std::string_view text) {
    return std::ranges::all_of(
        text, [](unsigned char byte) { return byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\'; });
}

}  // namespace

void append_json(std::string& text, const Json& value) {
    text += value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void append_json_string(std::string& text, std::string_view value) {
    if (!needs_no_escaping(value)) return append_json(text, std::string(value));
    text += '"';
    text += value;
    text += '"';
}

void append_json_integer(std::string& text, int64_t value) {
    std::array<char, 24> digits;
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr - digits.data());
}

void append_json_number(std::string& text, double value) {
    if (!std::isfinite(value)) return append_json(text, number_to_json(value));
    const bool is_fixed = value == 0 || (std::abs(value) >= 1e-4 && std::abs(value) < 1e15);
    const auto format = is_fixed ? std::chars_format::fixed : std::chars_format::scientific;
    std::array<char, 32> digits;
    text.append(digits.data(),
                std::to_chars(digits.begin(), digits.end(), value, format).ptr - digits.data());
    if (is_fixed && value == std::trunc(value)) text += ".0";
}

void append_json_key(std::string& text, std::string_view key) {
    if (!text.ends_with('{')) text += ',';
    append_json_string(text, key);
    text += ':';
}

}  // namespace reins
