#include "contract/json.h"

#include <cmath>
#include <limits>

#include "contract/files.h"
#include "contract/problem.h"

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

Json read_json_file(const std::filesystem::path& file) {
    try {
        return Json::parse(read_file(file));
    } catch (const Json::exception& error) {
        throw InputError("", file.string() + " is not valid JSON: " + parse_failure(error) + ".",
                         "Mend the file at that place, or restore it.");
    }
}

}  // namespace reins
