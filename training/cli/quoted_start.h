// The start of a prompt or a response, for a table in the terminal.
#pragma once

#include <string>

#include "base/json/json.h"
#include "formats/text/truncation.h"

namespace reins {

// As a JSON string, so that the text cannot break the table or send control codes to the terminal.
inline std::string quoted_start(std::string text) {
    constexpr size_t max_chars = 60;
    const bool is_longer = truncate_characters(text, max_chars);
    return Json(repair_utf8(text)).dump() + (is_longer ? "..." : "");
}

}  // namespace reins
