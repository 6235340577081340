#include "base/json/request_loop.h"

#include <fmt/format.h>

#include <iostream>

#include "base/json/json_limits.h"
#include "base/problem.h"

namespace reins {
namespace {

Json parse_request(const std::string& line) {
    constexpr int max_depth = 100;
    const char* fix = "Send one JSON object per line, in UTF-8.";
    if (nests_too_deeply(line, max_depth))
        throw InputError("", fmt::format("The request nests more than {} levels deep.", max_depth), fix);
    try {
        Json request = Json::parse(line);
        if (!request.is_object()) throw InputError("", "The request is not a JSON object.", fix);
        return request;
    } catch (const Json::exception& error) {
        throw InputError("", fmt::format("The request is not valid JSON: {}.", parse_failure(error)), fix);
    }
}

}  // namespace

void answer_requests(const std::function<Json(const Json& request)>& answer) {
    int64_t number = 0;
    for (std::string line; std::getline(std::cin, line);) {
        ++number;
        if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
        std::cout << to_line(with_setting_key(fmt::format("input line {}", number), [&] {
            return answer(parse_request(line));
        })) << std::flush;
        if (!std::cout) throw std::runtime_error("Cannot write to standard output.");
    }
}

std::string required_string(const Json& request, const std::string& field) {
    if (request.contains(field) && request[field].is_string()) return request[field];
    throw InputError(
        "", fmt::format("\"{}\" is {}.", field, request.contains(field) ? "not a string" : "missing"),
        fmt::format(R"(Pass it as in {{"{}": "..."}}.)", field));
}

}  // namespace reins
