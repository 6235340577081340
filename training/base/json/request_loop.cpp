#include "base/json/request_loop.h"

#include <fmt/format.h>

#include <iostream>

#include "base/problem.h"

namespace reins {
namespace {

Json parse_request(const std::string& line) {
    constexpr int deepest = 100;
    const char* fix = "Give one JSON object a line, in UTF-8.";
    try {
        Json request =
            Json::parse(line, [&](int depth, Json::parse_event_t /*event*/, const Json& /*parsed*/) {
                if (depth > deepest)
                    throw InputError("", fmt::format("It nests more than {} levels deep.", deepest), fix);
                return true;
            });
        if (!request.is_object()) throw InputError("", "It is not a JSON object.", fix);
        return request;
    } catch (const Json::exception& error) {
        throw InputError("", fmt::format("It is not valid JSON: {}.", parse_failure(error)), fix);
    }
}

}  // namespace

void answer_requests(const std::function<Json(const Json& request)>& answer) {
    int64_t number = 0;
    for (std::string line; std::getline(std::cin, line);) {
        ++number;
        if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
        std::cout << to_line(blaming(fmt::format("input line {}", number), [&] {
            return answer(parse_request(line));
        })) << std::flush;
        if (!std::cout) throw std::runtime_error("Cannot write to standard output.");
    }
}

std::string required_text(const Json& request, const std::string& field) {
    if (request.contains(field) && request[field].is_string()) return request[field];
    throw InputError("",
                     fmt::format("\"{}\" is {}.", field, request.contains(field) ? "not text" : "missing"),
                     fmt::format(R"(Give it as in {{"{}": "..."}}.)", field));
}

}  // namespace reins
