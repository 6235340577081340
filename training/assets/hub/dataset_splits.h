// Selects a dataset's files by pattern or by split, as the `datasets` library does.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "base/files/files.h"

namespace reins {

// A folder, or a repository on the hub.
struct DatasetTree {
    std::string name;             // for messages
    std::set<std::string> files;  // relative paths
    std::function<fs::path(const std::string& file)> fetch;
};

bool has_wildcards(std::string_view text);

// Sorted by name. `**` crosses folders. Hidden files, and metadata such as README.md, match only by name.
std::vector<std::string> matching_files(const std::set<std::string>& files, const std::string& pattern);

struct SplitFiles {
    std::string selector;  // "SPLIT" or "CONFIG/SPLIT", with the defaults filled in
    std::vector<std::string> files;
    std::vector<std::string> unassigned;  // data files that belong to no split
};

// `selector` is empty, "SPLIT", "CONFIG" or "CONFIG/SPLIT". The default split is train, or with `is_eval`
// validation or test, or else the only one. Throws InputError.
SplitFiles split_files(const DatasetTree& tree, const std::string& selector, bool is_eval);

// For names such as train-00000-of-00004.parquet: describes the first set that lacks shards, or returns "".
std::string missing_shards(const std::vector<std::string>& files);

}  // namespace reins
