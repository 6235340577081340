// Reads lines of samples.jsonl with simdjson, which is ten times as fast as the project's JSON type.
#pragma once

#include "analysis/index/chunk.h"
#include "base/json/json_lines.h"

namespace reins::index {

// A line that is no sample, or has broken UTF-8, is noted in the summary.
Chunk read_chunk(const std::vector<FileLine>& lines);

std::string with_sound_utf8(std::string line);

// These take a line that gave an entry, with sound UTF-8.
Json record_without_tokens(const std::string& line);
// A chat's last user message, else the prompt.
std::string prompt_gist(const std::string& line);

}  // namespace reins::index
