// Gets the file of a hub dataset that hf://datasets/OWNER/NAME[@REVISION]/FILE names, through the cache.
#pragma once

#include "hub/model_files.h"

namespace reins {

inline bool is_hub_address(std::string_view text) {
    return text.starts_with("hf://");
}

struct DatasetFile {
    fs::path path;
    std::string pinned;  // the address with its commit for a revision
};

// Both throw InputError.
DatasetFile fetch_dataset_file(const std::string& address, const DownloadProgress& progress = {});
// The copy of such a file. Any other path stays as it is.
fs::path local_data_file(const fs::path& file);

}  // namespace reins
