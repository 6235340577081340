// What the two ends of a download exchange. The host prints an Offer. For each FileRequest that it then
// reads, it prints the rest of the file's bytes, and a line with the whole file's "sha256".
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "schema/replies/reply.h"

namespace reins {

struct DownloadSource {
    std::string run;        // on the host. With @STEP or @best, it names a model
    bool is_model = false;  // an export, instead of the run's folder
    bool merge = false;
    bool adapter_only = false;
};

struct OfferedFile {
    std::string path;  // relative
    int64_t size = 0;
    std::string stamp;  // with the size, it changes whenever the content does
};

struct Offer {
    std::string run;      // its folder on the host
    std::string version;  // files of different versions have nothing in common
    bool is_model = false;
    int step = 0;
    bool is_live = false;
    bool is_private = false;  // other users of the host cannot read the run
    std::vector<OfferedFile> files;
};
REINS_REPLY(Offer);

struct FileRequest {
    size_t file = 0;  // an index into the offer's files
    int64_t from = 0;
};
REINS_REPLY(FileRequest);

// Throws std::runtime_error unless every file has a size, and a path of its own inside the folder.
void require_safe_offer(const Offer& offer);

}  // namespace reins
