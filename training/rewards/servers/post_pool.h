// Sends concurrent JSON POST requests to one URL, over persistent connections.
#pragma once

#include <chrono>
#include <map>
#include <memory>

#include "rewards/servers/endpoint.h"

namespace reins {

struct PostReply {
    enum class TransportError {
        None,
        Timeout,
        Connection,
        Permanent
    };  // a retry would not fix a permanent error

    size_t id = 0;
    TransportError transport_error = TransportError::None;
    std::string cause;  // of the transport error
    long status = 0;
    std::string body;  // with the token redacted, in case the server echoes it
    std::chrono::seconds retry_after{0};
};

// Follows no redirects, so the token goes nowhere else.
class PostPool {
public:
    PostPool(Endpoint endpoint, std::chrono::duration<double> timeout);
    ~PostPool();

    void start(size_t id, std::string body);
    size_t running() const { return posts_.size(); }
    // Returns the finished requests. Waits at most `max_wait`, and may return early with none.
    std::vector<PostReply> collect(std::chrono::milliseconds max_wait);
    void cancel_all();

private:
    struct Post;

    PostReply reply_of(Post& post, int result) const;

    Endpoint endpoint_;
    std::chrono::duration<double> timeout_;
    std::shared_ptr<void> multi_;
    std::shared_ptr<void> headers_;
    std::map<void*, std::unique_ptr<Post>> posts_;  // by libcurl's handle
};

}  // namespace reins
