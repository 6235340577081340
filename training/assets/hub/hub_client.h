// Queries the hub about one model or dataset, and downloads its files into the cache.
#pragma once

#include <set>
#include <string>

#include "assets/hub/http_request.h"
#include "assets/hub/hub_cache.h"
#include "assets/models/model_files.h"
#include "base/problem.h"

namespace reins {

// A failure that allows falling back to a cached copy: any failure except a missing revision or file.
struct HubUnreachable : InputError {
    using InputError::InputError;
};

struct HubListing {
    std::string commit;
    std::set<std::string> files;
    bool is_complete = true;  // the hub truncates a long listing
};

// Every call throws InputError when it fails.
class HubClient {
public:
    HubClient(std::string model, DownloadProgress progress, Repository kind = Repository::Model);

    // Without `retry` it sends one request, for a caller that can fall back to a cached copy.
    HubListing list(const std::string& revision, bool retry) const;
    // Completes a truncated listing, with one request for each page.
    HubListing list_all(HubListing listing) const;
    // Puts the verified file in the commit's snapshot. Resumes a partial download.
    void download(const std::string& commit, const std::string& file, const HubCache& cache) const;

private:
    struct RemoteFile;

    HubRequest request_for(const std::string& path, const char* timeout_variable) const;
    // Returns the body of the reply.
    std::string get(const std::string& path, const std::string& subject, bool retry, HubReply& reply) const;
    [[noreturn]] void refuse_listing() const;
    RemoteFile look_up(const std::string& commit, const std::string& file) const;
    void resume_download(const RemoteFile& remote, const fs::path& partial) const;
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
