// Statistics on a dataset's fields for choosing its layout, gathered without keeping any rows.
#pragma once

#include <cstdint>
#include <map>

#include "formats/tables/row.h"
#include "formats/tables/row_fields.h"

namespace reins {

struct FieldStats {
    void add_row(const Json& columns);

    int64_t rows = 0;
    FieldNames fields;
    std::map<std::string, int64_t> text_bytes;  // for each field that is a string in some row
    FieldNames chats;                           // fields that are a chat in some row
    FieldNames answered_chats;                  // chat fields that end with an assistant message in some row
    // By the field of the chosen response: how many rows have a pair that starts with its prompt.
    std::map<std::string, int64_t> pairs_with_prompts;
    // In the original Alpaca file, "text" repeats the entire row, including the output or completion.
    bool texts_include_outputs = true;
};

}  // namespace reins
