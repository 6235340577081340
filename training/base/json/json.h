// The JSON type for input and output, and helpers that serialize and parse it.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

namespace reins {

// Keeps keys in insertion order. Lookups are linear: use nlohmann::json for big maps.
using Json = nlohmann::ordered_json;

// A non-finite number becomes the string "nan", "inf" or "-inf".
Json number_to_json(double value);
std::optional<double> number_from_json(const Json& value);

// A list of strings, or one string as a list of one.
std::vector<std::string> string_list(const Json& value);

// One line, with its newline. Invalid UTF-8 becomes U+FFFD.
std::string to_line(const Json& value);
std::string to_pretty(const Json& value);

// The parser's error message, without the library's prefix.
std::string parse_failure(const nlohmann::json::exception& error);

// Throws InputError, naming the file and the error's position.
Json read_json_file(const std::filesystem::path& file);

}  // namespace reins
