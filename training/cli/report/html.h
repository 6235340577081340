// Text and numbers for an HTML page.
#pragma once

#include <fmt/format.h>

#include <cmath>
#include <string>
#include <string_view>

namespace reins {

// Safe as an element's content and as a quoted attribute. A control character becomes its visible symbol.
inline std::string html_text(std::string_view text) {
    std::string escaped;
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        if (std::string_view("&<>\"'").find(c) != std::string_view::npos) {
            escaped += fmt::format("&#{};", byte);
        } else if (byte < 0x20 && c != '\n' && c != '\t') {
            escaped += fmt::format("&#{};", 0x2400 + byte);
        } else {
            escaped += c;
        }
    }
    return escaped;
}

inline std::string html_number(double value) {
    return std::abs(value) >= 1e4 && std::abs(value) < 1e7 ? fmt::format("{:.0f}", value)
                                                           : fmt::format("{:.4g}", value);
}

}  // namespace reins
