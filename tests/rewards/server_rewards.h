// The http and judge rewards, and server handlers for them.
#pragma once

#include "tests/rewards/local_server.h"

namespace reins::test {

using Request = LocalServer::Request;
using Response = httplib::Response;

// The reward of each query is its length.
inline void serve_lengths(const Request& request, Response& response) {
    Json rewards;
    for (const Json& query : request.body.at("query")) rewards.push_back(query.get<std::string>().size());
    response.body = Json{{"rewards", rewards}}.dump();
}

// The judge replies with the prompt that it received.
inline void serve_echo_judge(const Request& request, Response& response) {
    response.body = Json{{"choices", Json::array({{{"message", request.body.at("messages").at(0)}}})}}.dump();
}

inline RewardConfig http(const std::string& url, const Json& more = Json::object()) {
    return reward_config({{"type", "http"}, {"url", url}, {"input", "response"}}, more);
}

inline RewardConfig judge(const std::string& url, const Json& more = Json::object()) {
    return reward_config({{"type", "judge"}, {"url", url}, {"model", "big"}, {"template", "{response}"}},
                         more);
}

inline std::vector<RewardInput> many_samples(size_t count) {
    return samples(std::vector<std::string>(count, "a"));
}

}  // namespace reins::test
