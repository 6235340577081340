#include "rewards/servers/post_pool.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include "assets/hub/certificates.h"
#include "base/files/files.h"

namespace reins {
namespace {

constexpr size_t kMaxReplyMiB = 16;
// A shorter token is a placeholder, which a valid reply may contain by chance.
constexpr size_t kMinSecretLength = 8;

size_t append_reply(char* data, size_t /*one*/, size_t size, void* state) {
    auto& body = *static_cast<std::string*>(state);
    if (body.size() + size > kMaxReplyMiB << 20) return 0;
    body.append(data, size);
    return size;
}

std::string redact_token(std::string_view text, const std::string& token) {
    std::string clean;
    for (size_t at = text.find(token); at != std::string::npos; at = text.find(token)) {
        clean.append(text.substr(0, at)).append("[token]");
        text.remove_prefix(at + token.size());
    }
    return clean.append(text);
}

}  // namespace

struct PostPool::Post {
    size_t id = 0;
    std::string request;
    std::string reply;
    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl{curl_easy_init(), curl_easy_cleanup};
};

PostPool::PostPool(Endpoint endpoint, std::chrono::duration<double> timeout)
    : endpoint_(std::move(endpoint)), timeout_(timeout) {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    multi_ = std::shared_ptr<void>(curl_multi_init(), curl_multi_cleanup);
    if (started != CURLE_OK || !multi_) throw std::runtime_error("libcurl did not start.");
    curl_slist* headers = curl_slist_append(nullptr, "Content-Type: application/json");
    headers = curl_slist_append(headers, "Expect:");
    if (!endpoint_.token.empty())
        headers = curl_slist_append(headers, ("Authorization: Bearer " + endpoint_.token).c_str());
    headers_ = std::shared_ptr<curl_slist>(headers, curl_slist_free_all);
}

PostPool::~PostPool() {
    cancel_all();
}

void PostPool::cancel_all() {
    for (const auto& [curl, post] : posts_) curl_multi_remove_handle(multi_.get(), curl);
    posts_.clear();
}

void PostPool::start(size_t id, std::string body) {
    auto post = std::make_unique<Post>();
    post->id = id;
    post->request = std::move(body);
    CURL* curl = post->curl.get();
    curl_easy_setopt(curl, CURLOPT_URL, endpoint_.url().c_str());
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "reins");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers_.get());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, post->request.c_str());
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS,
                     std::chrono::ceil<std::chrono::milliseconds>(timeout_).count());
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &post->reply);
    // A proxy cannot reach this machine's own ports.
    if (endpoint_.is_local) curl_easy_setopt(curl, CURLOPT_PROXY, "");
    trust_certificates(curl);
    if (const CURLMcode error = curl_multi_add_handle(multi_.get(), curl); error != CURLM_OK)
        throw std::runtime_error(fmt::format("libcurl refused the request: {}.", curl_multi_strerror(error)));
    posts_[curl] = std::move(post);
}

PostReply PostPool::reply_of(Post& post, int result) const {
    using TransportError = PostReply::TransportError;
    PostReply reply{.id = post.id};
    if (result == CURLE_OPERATION_TIMEDOUT) {
        reply.transport_error = TransportError::Timeout;
        reply.cause = fmt::format("no reply came within {:g} s", timeout_.count());
    } else if (result == CURLE_WRITE_ERROR) {
        reply.transport_error = TransportError::Permanent;
        reply.cause = fmt::format("the reply is over {} MiB", kMaxReplyMiB);
    } else if (result != CURLE_OK) {
        const bool is_permanent = result == CURLE_PEER_FAILED_VERIFICATION ||
                                  result == CURLE_SSL_CACERT_BADFILE || result == CURLE_UNSUPPORTED_PROTOCOL;
        reply.transport_error = is_permanent ? TransportError::Permanent : TransportError::Connection;
        reply.cause =
            fmt::format("the connection failed ({})", curl_easy_strerror(static_cast<CURLcode>(result)));
    } else {
        curl_off_t seconds = 0;
        curl_easy_getinfo(post.curl.get(), CURLINFO_RETRY_AFTER, &seconds);
        curl_easy_getinfo(post.curl.get(), CURLINFO_RESPONSE_CODE, &reply.status);
        reply.retry_after = std::chrono::seconds(seconds);
        const bool redacts = endpoint_.token.size() >= (reply.status / 100 == 2 ? kMinSecretLength : 1);
        reply.body = redacts ? redact_token(post.reply, endpoint_.token) : std::move(post.reply);
    }
    return reply;
}

std::vector<PostReply> PostPool::collect(std::chrono::milliseconds max_wait) {
    int count = 0;
    curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(max_wait.count()), nullptr);
    curl_multi_perform(multi_.get(), &count);
    std::vector<PostReply> replies;
    while (const CURLMsg* ended = curl_multi_info_read(multi_.get(), &count)) {
        CURL* curl = ended->easy_handle;
        replies.push_back(reply_of(*posts_.at(curl), ended->data.result));
        curl_multi_remove_handle(multi_.get(), curl);
        posts_.erase(curl);
    }
    return replies;
}

}  // namespace reins
