// Python's str operations, on UTF-8.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace reins::jinja {

std::vector<std::string_view> characters(std::string_view text);
int64_t count_characters(std::string_view text);
char32_t code_point(std::string_view character);
bool is_space(std::string_view character);
bool is_printable(char32_t codepoint);

// Like string_view's find and rfind, but charged to the time limit: a search can take the product of the two
// lengths.
size_t find_first(std::string_view text, std::string_view part);
size_t find_last(std::string_view text, std::string_view part);

// These strip the characters in `chars`, or by default white space.
std::string_view strip_left(std::string_view text, std::optional<std::string_view> chars = {});
std::string_view strip_right(std::string_view text, std::optional<std::string_view> chars = {});

// A negative `max_count` means no limit. Without a separator, these split at runs of white space.
std::vector<std::string_view> split_left(std::string_view text, std::optional<std::string_view> separator,
                                         int64_t max_count);
std::vector<std::string_view> split_right(std::string_view text, std::optional<std::string_view> separator,
                                          int64_t max_count);
std::vector<std::string_view> split_lines(std::string_view text);
std::string replaced(std::string_view text, std::string_view old, std::string_view with,
                     int64_t max_count = -1);

bool is_cased(std::string_view character);
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);
std::string capitalized(std::string_view text);

}  // namespace reins::jinja
