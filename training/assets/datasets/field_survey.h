// What the choice of a file's form needs to know of all its rows, gathered without keeping any.
#pragma once

#include <cstdint>
#include <map>

#include "formats/tables/row.h"
#include "formats/tables/row_fields.h"

namespace reins {

struct FieldSurvey {
    void see(const Json& columns);

    int64_t rows = 0;
    FieldNames fields;
    std::map<std::string, int64_t> text_bytes;  // of the fields that are text in some row
    FieldNames chats;                           // those that are a chat in some row
    FieldNames answered_chats;                  // those that in some row end with an answer
    // By the field of the chosen response: rows whose pair opens with its prompt.
    std::map<std::string, int64_t> pairs_with_prompts;
    // Alpaca's own file has all of each row written out in "text", output or completion included.
    bool texts_hold_outputs = true;
};

}  // namespace reins
