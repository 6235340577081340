// Reads a data file into rows. The file's ending picks the format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "contract/files.h"
#include "contract/json.h"
#include "contract/problem.h"

namespace reins {

struct Row {
    int64_t line = 0;               // in the file, from 1; in a JSON array, the item's number
    std::string prompt;             // valid UTF-8; may be empty where a JSON row says so
    Json columns = Json::object();  // every field but the prompt's
    Json chat;  // the messages, where the prompt is a chat; `prompt` is then the last one's content
    bool is_item = false;
    // The chat was made from texts, as Alpaca's is, so a model with no chat template can read it too.
    bool is_instruction = false;

    // What `line` counts.
    const char* unit() const { return is_item ? "item" : "line"; }
};

// Text (one prompt a line), JSON Lines or a JSON array. Blank lines are no rows. With no `prompt_column`,
// takes "prompt", else "text", "query", "question", "messages" or "conversations", else Alpaca's fields, the
// start that a pair shares, or a row's only text field. Throws InputError with file, line and field.
std::vector<Row> read_rows(const fs::path& file, const std::optional<std::string>& prompt_column);

// The first half of that: a text file's lines are in `prompt`, and all of any other row in `columns`.
std::vector<Row> read_raw_rows(const fs::path& file);
bool has_columns(const fs::path& file);

// Throws `error` again, with the file and the row's place before its message.
[[noreturn]] void refuse_row(const fs::path& file, const Row& row, const InputError& error);

}  // namespace reins
