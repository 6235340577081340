// Finds the files that one entry of data.train names: locally, or on the hub through its cache.
#pragma once

#include <string>
#include <vector>

#include "assets/models/model_files.h"
#include "base/json/json.h"

namespace reins {

inline bool is_hub_address(std::string_view text) {
    return text.starts_with("hf://");
}

struct Shard {
    std::string name;  // its path, or its address with the commit
    fs::path path;
};

struct DatasetFiles {
    std::vector<Shard> shards;
    std::string pinned;                   // a hub address with its commit and split; a path as it was given
    std::vector<std::string> unassigned;  // data files of the folder that belong to no split
};

// `part` is a file, a pattern or a folder, or hf://datasets/OWNER/NAME[@REVISION] with any of those after it.
// A folder may end in #SPLIT or #CONFIG/SPLIT. Throws InputError.
DatasetFiles find_dataset_files(const std::string& part, bool is_eval, const DownloadProgress& progress = {});

// Replaces each local data folder or pattern with the list of its files. `value` is a config, or the value of
// its setting `key`.
void list_data_files(Json& value, const std::string& key = "");

}  // namespace reins
