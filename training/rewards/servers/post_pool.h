// JSON requests to one address, several at once, over connections that are kept.
#pragma once

#include <chrono>
#include <map>
#include <memory>

#include "rewards/servers/endpoint.h"

namespace reins {

struct PostReply {
    enum class Loss { None, TimeOut, Connection, Lasting };  // another try would not mend a lasting one

    size_t id = 0;
    Loss loss = Loss::None;
    std::string cause;  // of the loss
    long status = 0;
    std::string body;  // without the token, should the server repeat it
    std::chrono::seconds retry_after{0};
};

// It follows no redirect, so the token goes nowhere else.
class PostPool {
public:
    PostPool(Endpoint endpoint, std::chrono::duration<double> timeout);
    ~PostPool();

    void start(size_t id, std::string body);
    size_t running() const { return posts_.size(); }
    // Those that have ended. Waits no longer than `patience`, and may return early with none.
    std::vector<PostReply> collect(std::chrono::milliseconds patience);
    void abandon();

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
