// Reads lines of samples.jsonl with simdjson, which is ten times as fast as the project's JSON type.
#pragma once

#include "analysis/index/chunk.h"
#include "base/json/json_lines.h"

namespace reins::index {

// The summary counts the lines that are not samples or have invalid UTF-8.
Chunk read_chunk(const std::vector<FileLine>& lines);

std::string with_valid_utf8(std::string line);

// These require a line that produced an entry, with valid UTF-8.
Json record_without_tokens(const std::string& line);
// A chat's last user message, else the prompt.
std::string prompt_gist(const std::string& line);
// The response of such a record, or an episode's transcript().
std::string readable_response(const Json& record, size_t max_bytes);

}  // namespace reins::index
