// The sentences of "info" events that are also read by programs. Stored runs have nothing but these
// sentences to go by, so their wording is part of the run folder's format.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json/json.h"

namespace reins {

std::string fork_note(int step, const std::string& parent);
bool is_fork_note(std::string_view note);

// For a setting that a resume or a fork changed. `now` is the new value as it should be shown.
std::string change_note(const std::string& key, const Json& was, const std::string& now);

struct NotedChange {
    std::string key;
    Json was;
};
// Empty unless change_note() wrote the note.
std::optional<NotedChange> parse_change_note(std::string_view note);

}  // namespace reins
