// A download's files while they arrive: in a hidden folder beside their destination, where a later attempt at
// the same download finds them.
#pragma once

#include <cstdint>
#include <string>

#include "base/files/files.h"
#include "control/download/offer.h"

namespace reins {

// Throws InputError unless `out` is new, or an empty folder.
void require_free_destination(const fs::path& out);

class PartialDownload {
public:
    // `source` identifies the download. Throws InputError if another process is downloading it there.
    PartialDownload(const fs::path& out, const std::string& source);

    const fs::path& folder() const { return folder_; }
    fs::path file(const OfferedFile& offered) const { return files_ / offered.path; }
    int64_t stored_bytes(const OfferedFile& offered) const;

    // Drops whatever is not a part of the offer. Throws InputError if the disk has no space for the rest.
    void prepare_for(const Offer& offer);
    // Makes the files appear at `out`, all at once.
    void finish(const Offer& offer);

private:
    fs::path out_;
    fs::path folder_;
    fs::path files_;
    Descriptor lock_;
};

}  // namespace reins
