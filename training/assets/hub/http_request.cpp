#include "assets/hub/http_request.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <exception>
#include <memory>
#include <new>

#include "assets/hub/certificates.h"

namespace reins {
namespace {

constexpr int kMaxRedirects = 10;

// State shared by libcurl's callbacks. Exceptions are stored here, since they must not cross C code.
struct Transfer {
    const HubRequest& request;
    CURL* curl;
    HubReply reply;
    std::chrono::steady_clock::time_point last_received = std::chrono::steady_clock::now();
    std::exception_ptr thrown;
};

size_t on_header(char* data, size_t /*one*/, size_t size, void* state) {
    auto& transfer = *static_cast<Transfer*>(state);
    transfer.last_received = std::chrono::steady_clock::now();
    const std::string_view line(data, size);
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos) return size;
    std::string name(line.substr(0, colon));
    for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    const size_t first = line.find_first_not_of(" \t\r\n", colon + 1);
    if (first != std::string_view::npos) {
        transfer.reply.headers[name] = line.substr(first, line.find_last_not_of(" \t\r\n") + 1 - first);
    }
    return size;
}

size_t on_body(char* data, size_t /*one*/, size_t size, void* state) {
    auto& transfer = *static_cast<Transfer*>(state);
    long status = 0;
    curl_easy_getinfo(transfer.curl, CURLINFO_RESPONSE_CODE, &status);
    try {
        if (status == 200 || status == 206) transfer.request.receive(status, {data, size});
    } catch (...) {
        transfer.thrown = std::current_exception();
        return 0;
    }
    transfer.last_received = std::chrono::steady_clock::now();
    return size;
}

int on_tick(void* state, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    auto& transfer = *static_cast<Transfer*>(state);
    try {
        if (transfer.request.tick && !transfer.thrown) transfer.request.tick();
    } catch (...) {
        transfer.thrown = std::current_exception();
        return 1;
    }
    return std::chrono::steady_clock::now() - transfer.last_received > transfer.request.idle_timeout ? 1 : 0;
}

// Scheme, host and port.
std::string origin_of(const std::string& url) {
    const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
    if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), CURLU_GUESS_SCHEME) != CURLUE_OK) return url;
    std::string origin;
    for (const CURLUPart part : {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT}) {
        char* text = nullptr;
        if (curl_url_get(parsed.get(), part, &text, CURLU_DEFAULT_PORT) == CURLUE_OK)
            origin.append(text) += ' ';
        curl_free(text);
    }
    return origin;
}

HubReply send_once(CURL* curl, const HubRequest& request, const std::string& url) {
    Transfer transfer{request, curl};
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "reins");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_NOBODY, request.head ? 1L : 0L);
    curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 15L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 1L << 18);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &transfer);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    trust_certificates(curl);
    if (request.from_byte > 0)
        curl_easy_setopt(curl, CURLOPT_RANGE, fmt::format("{}-", request.from_byte).c_str());
    if (!request.token.empty() && origin_of(url) == origin_of(request.url)) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, request.token.c_str());
    }

    const CURLcode result = curl_easy_perform(curl);
    if (transfer.thrown) std::rethrow_exception(transfer.thrown);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &transfer.reply.status);
    if (result == CURLE_ABORTED_BY_CALLBACK) {
        transfer.reply.failure = fmt::format("nothing arrived for {} s", request.idle_timeout.count());
    } else if (result != CURLE_OK) {
        transfer.reply.failure = curl_easy_strerror(result);
    }
    return std::move(transfer.reply);
}

}  // namespace

std::string HubReply::header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
}

HubReply send_to_hub(const HubRequest& request) {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(), curl_easy_cleanup);
    if (started != CURLE_OK || !curl) return {.failure = "libcurl did not start"};

    std::string url = request.url;
    std::string linked_etag;
    for (int hop = 0; hop <= kMaxRedirects; ++hop) {
        HubReply reply = send_once(curl.get(), request, url);
        // The storage behind a redirect has its own ETags, which are not checksums.
        if (linked_etag.empty()) linked_etag = reply.header("x-linked-etag");
        reply.headers["x-linked-etag"] = linked_etag;
        char* next = nullptr;
        curl_easy_getinfo(curl.get(), CURLINFO_REDIRECT_URL, &next);
        const bool described = request.head && !linked_etag.empty() && !reply.header("x-linked-size").empty();
        if (next == nullptr || described || !reply.failure.empty()) return reply;
        url = next;
    }
    return {.failure = "too many redirects"};
}

std::string percent_encode(const std::string& segment) {
    const std::unique_ptr<char, decltype(&curl_free)> encoded(
        curl_easy_escape(nullptr, segment.c_str(), static_cast<int>(segment.size())), curl_free);
    if (!encoded) throw std::bad_alloc();
    return encoded.get();
}

std::string percent_encode_path(const std::filesystem::path& path) {
    std::string encoded;
    for (const std::filesystem::path& segment : path.relative_path())
        encoded.append("/").append(percent_encode(segment));
    return encoded;
}

}  // namespace reins
