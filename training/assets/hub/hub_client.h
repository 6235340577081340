// Asks the hub about one model or dataset, and downloads its files into the cache.
#pragma once

#include <set>
#include <string>

#include "assets/hub/http_request.h"
#include "assets/hub/hub_cache.h"
#include "assets/models/model_files.h"
#include "base/problem.h"

namespace reins {

// A failure after which a cached copy serves: any but that the revision or the file does not exist.
struct HubUnreachable : InputError {
    using InputError::InputError;
};

struct HubListing {
    std::string commit;
    std::set<std::string> files;
    bool is_whole = true;  // the hub cuts a long list short
};

// Every call throws InputError when it fails.
class HubClient {
public:
    HubClient(std::string model, DownloadProgress progress, Repository kind = Repository::Model);

    // Without `retry` it asks once, for a caller that has a cached copy to turn to.
    HubListing list(const std::string& revision, bool retry) const;
    // With all of its files, which takes a request for each page of a long list.
    HubListing whole(HubListing listing) const;
    // Leaves the file, checked, in the commit's snapshot. Goes on from an earlier part.
    void download(const std::string& commit, const std::string& file, const HubCache& cache) const;

private:
    struct RemoteFile;

    HubRequest request_for(const std::string& path, const char* timeout_variable) const;
    // Returns the body of the reply.
    std::string ask(const std::string& path, const std::string& subject, bool retry, HubReply& reply) const;
    [[noreturn]] void refuse_listing() const;
    RemoteFile look_up(const std::string& commit, const std::string& file) const;
    void complete_part(const RemoteFile& remote, const fs::path& part) const;
    void report(const std::string& file, int64_t done, int64_t total) const;
    void require_success(const HubReply& reply, const std::string& subject) const;

    const char* noun() const { return kind_ == Repository::Model ? "model" : "dataset"; }

    std::string model_;
    Repository kind_;
    DownloadProgress progress_;
    std::string endpoint_;
    std::string token_;
};

}  // namespace reins
