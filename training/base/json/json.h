// The JSON type at the program's edges, and how numbers and lines are written in it.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace reins {

// Keeps key order, so files read as they were written. Look-ups are linear: use nlohmann::json for big maps.
using Json = nlohmann::ordered_json;

// A finite number as itself, any other as "nan", "inf" or "-inf".
Json number_to_json(double value);
std::optional<double> number_from_json(const Json& value);

// One line with its newline. Broken UTF-8 becomes U+FFFD.
std::string to_line(const Json& value);
std::string to_pretty(const Json& value);

// What the parser objected to, without the library's prefix.
std::string parse_failure(const nlohmann::json::exception& error);

// Throws InputError, naming the file and the place.
Json read_json_file(const std::filesystem::path& file);

}  // namespace reins
