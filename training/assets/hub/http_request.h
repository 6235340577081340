// Sends one HTTP request to the hub, and follows its redirects.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace reins {

struct HubRequest {
    std::string url;
    std::string token;  // sent only to the scheme, host and port of `url`
    bool head = false;
    int64_t from_byte = 0;
    std::chrono::seconds idle_timeout{10};  // the longest wait with no data
    // Receives the body of a 200 or 206 reply in chunks. May throw.
    std::function<void(long status, std::string_view bytes)> receive;
    // Called at least once a second, also while nothing arrives. May throw.
    std::function<void()> tick;
};

struct HubReply {
    long status = 0;
    std::string failure;  // why no complete reply arrived; never contains the token or a signed URL
    std::map<std::string, std::string> headers;  // names in lower case

    std::string header(const std::string& name) const;  // "" if there is none
};

// A HEAD request ends at a redirect that already describes the file it leads to.
HubReply send_to_hub(const HubRequest& request);

// Escapes one segment of a URL's path.
std::string percent_encode(const std::string& segment);
// Escapes each segment, and puts a slash before each.
std::string percent_encode_path(const std::filesystem::path& path);

}  // namespace reins
