#include "rewards/servers/endpoint.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/problem.h"
#include "rewards/captures.h"
#include "rewards/servers/secrets.h"

namespace reins {
namespace {

std::string url_part(CURLU* url, CURLUPart part) {
    char* text = nullptr;
    std::string copy = curl_url_get(url, part, &text, 0) == CURLUE_OK ? text : "";
    curl_free(text);
    return copy;
}

std::string read_token(const RewardConfig& config) {
    const Json& setting = config.fields.at("token_variable");
    if (setting.is_null()) return "";
    const std::string name = setting;
    // A value that does not look like a variable's name may be the token itself, so it is not printed.
    const std::string variable = Captures("^[A-Z_][A-Z0-9_]*$").found_in(name) ? name : "of that name";
    std::string token = environment(name.c_str());
    token.erase(token.find_last_not_of(" \t\r\n") + 1);
    token.erase(0, token.find_first_not_of(" \t\r\n"));
    if (token.empty()) {
        throw InputError(config.key + ".token_variable",
                         fmt::format("The environment variable {} is empty or not set.", variable),
                         "Export the token before starting Reins, and set this to the variable's name only.");
    }
    if (std::ranges::any_of(token, [](unsigned char c) { return c <= ' ' || c >= 0x7F; })) {
        throw InputError(config.key + ".token_variable",
                         fmt::format("The environment variable {} holds more than a token.", variable),
                         "Remove spaces, line breaks and any \"Bearer\" from it.");
    }
    return token;
}

}  // namespace

Endpoint read_endpoint(const RewardConfig& config) {
    const std::string written = config.fields.at("url");
    const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
    const bool is_parsed = curl_url_set(url.get(), CURLUPART_URL, written.c_str(), 0) == CURLUE_OK;
    const std::string scheme = url_part(url.get(), CURLUPART_SCHEME);
    if (!is_parsed || (scheme != "http" && scheme != "https")) {
        throw InputError(config.key + ".url", "This is not an http:// or https:// address.",
                         "Write the full address, as in http://localhost:5000/get_reward.");
    }
    const std::string query = url_part(url.get(), CURLUPART_QUERY);
    refuse_stored_secrets(config);
    const std::string host = url_part(url.get(), CURLUPART_HOST);
    const std::string port = url_part(url.get(), CURLUPART_PORT);
    return {.base = scheme + "://" + host + (port.empty() ? "" : ":" + port),
            .path = url_part(url.get(), CURLUPART_PATH),
            .query = query.empty() ? "" : "?" + query,
            .is_local = Captures(R"(^(?:localhost|127\.[0-9.]+|\[::1\])$)").found_in(host),
            .token = read_token(config)};
}

}  // namespace reins
