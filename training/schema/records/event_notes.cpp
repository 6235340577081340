#include "schema/records/event_notes.h"

#include <fmt/format.h>

#include <utility>

#include "base/json/json_limits.h"

namespace reins {
namespace {

constexpr std::string_view kForkNoteStart = "Forked from step ";
constexpr std::string_view kBeforeOldValue = " changed from ";
constexpr std::string_view kBeforeNewValue = " to ";

}  // namespace

std::string fork_note(int step, const std::string& parent) {
    return fmt::format("{}{} of {}.", kForkNoteStart, step, parent);
}

bool is_fork_note(std::string_view note) {
    return note.starts_with(kForkNoteStart);
}

std::string change_note(const std::string& key, const Json& was, const std::string& now) {
    return fmt::format("{}{}{}{}{}.", key, kBeforeOldValue, was.dump(), kBeforeNewValue, now);
}

std::optional<NotedChange> parse_change_note(std::string_view note) {
    const std::string_view key = note.substr(0, note.find(' '));
    if (!note.substr(key.size()).starts_with(kBeforeOldValue)) return std::nullopt;
    const std::string_view values = note.substr(key.size() + kBeforeOldValue.size());
    // The old value may have a string with the same word in it.
    for (size_t end = values.find(kBeforeNewValue); end != std::string_view::npos;
         end = values.find(kBeforeNewValue, end + 1)) {
        if (Json was = json_or_discarded(values.substr(0, end)); !was.is_discarded())
            return NotedChange{std::string(key), std::move(was)};
    }
    return std::nullopt;
}

}  // namespace reins
