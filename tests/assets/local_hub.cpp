#include "tests/assets/local_hub.h"

#include <httplib.h>

#include <QCryptographicHash>
#include <QUrl>
#include <csignal>

class LoopbackServer : public httplib::Server {
public:
    ~LoopbackServer() override { finish(); }

    void start() {
        new_task_queue = [] { return new httplib::ThreadPool(1); };  // so handlers need no lock
        set_keep_alive_max_count(1);
        url = "http://127.0.0.1:" + std::to_string(bind_to_any_port("127.0.0.1"));
        thread_ = std::thread([this] { listen_after_bind(); });
        while (!is_running()) std::this_thread::yield();
    }

    void finish() {
        stop();
        if (thread_.joinable()) thread_.join();
    }

    std::string url;

private:
    std::thread thread_;
};

constexpr size_t kPageFiles = 1000;

void serve_listing(const HubState& hub, httplib::Response& response) {
    std::string files;
    size_t count = 0;
    for (const auto& [name, content] : hub.files) {
        if (++count > kPageFiles) break;
        files.append(files.empty() ? "" : ",").append(R"({"rfilename": ")").append(name).append("\"}");
    }
    response.status = hub.listing_status;
    response.set_content(R"({"sha": ")" + hub.commit + R"(", "siblings": [)" + files + "]}",
                         "application/json");
}

void serve_tree(const HubState& hub, const httplib::Request& request, httplib::Response& response) {
    std::string files;
    auto next = hub.files.lower_bound(request.get_param_value("cursor"));
    for (size_t count = 0; count < kPageFiles && next != hub.files.end(); ++count, ++next)
        files.append(files.empty() ? "" : ",")
            .append(R"({"type": "file", "path": ")")
            .append(next->first)
            .append("\"}");
    if (next != hub.files.end())
        response.set_header("Link", "<http://" + request.get_header_value("Host") + request.path +
                                        "?cursor=" + next->first + R"(>; rel="next")");
    response.set_content("[" + files + "]", "application/json");
}

void serve_file(const HubState& hub, const std::string& name, const std::string& storage,
                httplib::Response& response) {
    const std::string& content = hub.files.at(name);
    const std::string etag = '"' + (hub.etag.empty() ? blob_name(name, content) : hub.etag) + '"';
    if (name.ends_with(".safetensors")) {
        response.set_header("X-Linked-Etag", etag);
        response.set_header("X-Linked-Size", std::to_string(content.size()));
        response.set_redirect(storage + "/" + QUrl::toPercentEncoding(name.c_str()).toStdString());
    } else {
        response.set_header("ETag", "W/" + etag);
        response.set_content(content, "application/octet-stream");
    }
}

void serve_weights(HubState& hub, const httplib::Request& request, httplib::Response& response) {
    hub.storage_tokens.push_back(request.get_header_value("Authorization"));
    hub.ranges.push_back(request.get_header_value("Range"));
    std::string content = hub.files.at(request.matches[1]);
    if (hub.corrupt) content.back() ^= 1;
    if (hub.ignore_range) const_cast<httplib::Request&>(request).ranges.clear();
    const bool is_dropped = hub.dropped_replies-- > 0;
    const bool stall = std::exchange(hub.stall_once, false);
    response.set_content_provider(content.size(), "application/octet-stream",
                                  [=](size_t offset, size_t length, httplib::DataSink& sink) {
                                      sink.write(content.data() + offset,
                                                 is_dropped || stall ? 1000 : length);
                                      if (stall) std::this_thread::sleep_for(std::chrono::milliseconds(2800));
                                      // After a stall the rest follows, for a client that has waited.
                                      if (stall) sink.write(content.data() + offset + 1000, length - 1000);
                                      return !is_dropped;
                                  });
}

struct LocalHub::Servers {
    LoopbackServer hub;
    LoopbackServer storage;
};

LocalHub::LocalHub() : servers_(std::make_unique<Servers>()) {
    using httplib::Request;
    using httplib::Response;
    using Handled = httplib::Server::HandlerResponse;
    std::signal(SIGPIPE, SIG_IGN);
    servers_->storage.Get("/(.+)", [this](const Request& request, Response& response) {
        serve_weights(*this, request, response);
    });
    servers_->storage.start();
    servers_->hub.set_pre_routing_handler([this](const Request& request, Response& response) {
        hub_tokens.push_back(request.get_header_value("Authorization"));
        const auto wait =
            std::chrono::ceil<std::chrono::seconds>(limited_until - std::chrono::steady_clock::now());
        if (wait.count() > 0) {
            ++limited_requests;
            response.status = 429;
            response.set_header("RateLimit", R"("api";r=0;t=)" + std::to_string(wait.count()));
            return Handled::Handled;
        }
        if (outages-- <= 0) return Handled::Unhandled;
        response.status = 503;
        return Handled::Handled;
    });
    servers_->hub.Get("/api/models/org/model/revision/.+",
                      [this](const Request&, Response& response) { serve_listing(*this, response); });
    servers_->hub.Get("/org/model/resolve/[0-9a-f]{40}/(.+)",
                      [this](const Request& request, Response& response) {
                          serve_file(*this, request.matches[1], servers_->storage.url, response);
                      });
    servers_->hub.Get("/api/datasets/org/rows/revision/(.+)",
                      [this](const Request& request, Response& response) {
                          dataset_revisions.push_back(request.matches[1]);
                          serve_listing(*this, response);
                      });
    servers_->hub.Get("/datasets/org/rows/resolve/[0-9a-f]{40}/(.+)",
                      [this](const Request& request, Response& response) {
                          serve_file(*this, request.matches[1], servers_->storage.url, response);
                      });
    servers_->hub.Get("/api/datasets/org/rows/tree/.+", [this](const Request& request, Response& response) {
        serve_tree(*this, request, response);
    });
    servers_->hub.start();
}

LocalHub::~LocalHub() = default;

std::string LocalHub::endpoint() const {
    return servers_->hub.url;
}

void LocalHub::stop() {
    servers_->hub.finish();
    servers_->storage.finish();
}

std::string blob_name(const std::string& file, const std::string& content) {
    const bool large = file.ends_with(".safetensors");
    const std::string hashed = large ? content : "blob " + std::to_string(content.size()) + '\0' + content;
    return QCryptographicHash::hash(QByteArray::fromStdString(hashed),
                                    large ? QCryptographicHash::Sha256 : QCryptographicHash::Sha1)
        .toHex()
        .toStdString();
}
