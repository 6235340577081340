// A hub on loopback with one model, "org/model", whose weights are behind a redirect to a second server.
// The dataset "org/rows" has the same files.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <vector>

inline const std::string kLocalCommit(40, 'c');

// Change it only while no request is in flight.
struct HubState {
    std::map<std::string, std::string> files;
    std::string commit = kLocalCommit;
    std::string etag;  // in place of the true checksums
    int listing_status = 200;
    int outages = 0;                                      // how many of the next requests get a 503
    std::chrono::steady_clock::time_point limited_until;  // before it, requests get a 429
    int limited_requests = 0;

    // The storage server's behaviour.
    int dropped_replies = 0;  // how many of the next replies end after 1,000 bytes
    bool stall_once = false;
    bool corrupt = false;
    bool ignore_range = false;

    std::vector<std::string> hub_tokens;  // a request's Authorization header
    std::vector<std::string> storage_tokens;
    std::vector<std::string> ranges;
    std::vector<std::string> dataset_revisions;  // that were requested
};

class LocalHub : public HubState {
public:
    LocalHub();
    ~LocalHub();

    std::string endpoint() const;
    // Waits for the requests in flight.
    void stop();

private:
    struct Servers;
    std::unique_ptr<Servers> servers_;
};

// The name of a file's blob, computed by Qt.
std::string blob_name(const std::string& file, const std::string& content);
