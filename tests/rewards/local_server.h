// A real HTTP server on the loopback address, which records its requests.
#pragma once

#include <httplib.h>

#include "tests/rewards/scoring.h"

namespace reins::test {

class LocalServer {
public:
    struct Request {
        size_t number = 0;  // from 0
        double time = 0;    // in seconds since the server was made
        std::string path;
        std::string authorization;
        Json body;
    };
    using Handler = std::function<void(const Request&, httplib::Response&)>;

    explicit LocalServer(Handler handler, int port = 0) : handler_(std::move(handler)) {
        server_.new_task_queue = [] { return new httplib::ThreadPool(24); };
        server_.set_keep_alive_timeout(1);
        server_.set_tcp_nodelay(true);
        server_.Post(".*", [this](const httplib::Request& request, httplib::Response& response) {
            handler_(enter(request), response);
            const std::lock_guard lock(mutex_);
            --in_flight_;
        });
        port_ = port == 0 ? server_.bind_to_any_port("127.0.0.1") : port;
        if (port != 0 && !server_.bind_to_port("127.0.0.1", port))
            throw std::runtime_error("The port is taken");
        thread_ = std::thread([this] { server_.listen_after_bind(); });
        while (!server_.is_running()) std::this_thread::yield();
    }

    ~LocalServer() {
        server_.stop();
        thread_.join();
    }

    int port() const { return port_; }
    std::string url(const std::string& path = "/get_reward") const {
        return fmt::format("http://127.0.0.1:{}{}", port_, path);
    }

    std::vector<Request> requests() {
        const std::lock_guard lock(mutex_);
        return requests_;
    }

    int peak_concurrency() const { return peak_concurrency_; }

private:
    Request enter(const httplib::Request& request) {
        const std::lock_guard lock(mutex_);
        peak_concurrency_ = std::max<int>(peak_concurrency_, ++in_flight_);
        return requests_.emplace_back(Request{requests_.size(), seconds_since(start_), request.path,
                                              request.get_header_value("Authorization"),
                                              Json::parse(request.body)});
    }

    Handler handler_;
    httplib::Server server_;
    int port_ = 0;
    std::thread thread_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    std::mutex mutex_;
    std::vector<Request> requests_;
    int in_flight_ = 0;
    std::atomic<int> peak_concurrency_ = 0;
};

}  // namespace reins::test
