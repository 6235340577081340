// Reads a prompt file into rows. The file's ending picks the format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "contract/files.h"
#include "contract/json.h"

namespace reins {

struct Row {
    int64_t line = 0;               // in the file, from 1
    std::string prompt;             // valid UTF-8; may be empty where a JSON row says so
    Json columns = Json::object();  // every field but the prompt's
    Json chat;  // the messages, where the prompt is a chat; `prompt` is then the last one's content
};

// Text (one prompt a line) or JSON Lines. Blank lines are no rows. With no `prompt_column`, takes "prompt",
// else "text", "query", "question", "messages" or "conversations", else a row's only text field. Throws
// InputError with file, line and field.
std::vector<Row> read_rows(const fs::path& file, const std::optional<std::string>& prompt_column);

}  // namespace reins
