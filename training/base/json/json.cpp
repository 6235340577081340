#include "base/json/json.h"

#include <cmath>
#include <limits>

#include "base/files/files.h"
#include "base/json/json_limits.h"
#include "base/problem.h"

namespace reins {

Json number_to_json(double value) {
    if (std::isnan(value)) return "nan";
    if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
    return value;
}

std::optional<double> number_from_json(const Json& value) {
    if (value.is_number()) return value.get<double>();
    if (value == "nan") return std::numeric_limits<double>::quiet_NaN();
    if (value == "inf") return std::numeric_limits<double>::infinity();
    if (value == "-inf") return -std::numeric_limits<double>::infinity();
    return std::nullopt;
}

std::vector<std::string> string_list(const Json& value) {
    return value.is_array() ? value.get<std::vector<std::string>>() : std::vector{value.get<std::string>()};
}

std::string to_line(const Json& value) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string to_pretty(const Json& value) {
    return value.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string parse_failure(const nlohmann::json::exception& error) {
    const std::string text = error.what();
    const size_t prefix = text.find("] ");
    return prefix == std::string::npos ? text : text.substr(prefix + 2);
}

bool nests_too_deeply(std::string_view text, int max_depth) {
    int depth = 0;
    bool quoted = false;
    for (size_t at = 0; at < text.size() && depth <= max_depth; ++at) {
        const char c = text[at];
        if (c == '\\') ++at;
        if (c == '"') quoted = !quoted;
        if (!quoted && (c == '[' || c == '{')) ++depth;
        if (!quoted && (c == ']' || c == '}') && depth > 0) --depth;
    }
    return depth > max_depth;
}

Json json_or_discarded(std::string_view text) {
    return nests_too_deeply(text) ? Json(Json::value_t::discarded) : Json::parse(text, nullptr, false);
}

Json read_json_file(const std::filesystem::path& file) {
    const std::string text = read_file(file);
    if (nests_too_deeply(text)) {
        throw InputError(
            "", file.string() + " nests more than " + std::to_string(kMaxJsonDepth) + " levels deep.",
            "Restore the file.");
    }
    try {
        return Json::parse(text);
    } catch (const Json::exception& error) {
        throw InputError("", file.string() + " is not valid JSON: " + parse_failure(error) + ".",
                         "Fix the syntax there, or restore the file.");
    }
}

}  // namespace reins
