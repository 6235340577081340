#include "assets/hub/dataset_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "assets/hub/dataset_splits.h"
#include "assets/hub/hub_client.h"
#include "schema/config/eval_sets.h"
#include "schema/hosts/host_paths.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

constexpr std::string_view kDatasetPrefix = "hf://datasets/";
constexpr size_t kMaxDatasetFiles = 200'000;
constexpr int kMaxDatasetDepth = 16;

struct DatasetAddress {
    std::string name;
    std::string revision = "main";
    std::string file;      // or a pattern or a folder; may be empty
    std::string selector;  // after #
};

// Removes the text through the next slash from `rest`, and returns it without the slash.
std::string take_segment(std::string_view& rest) {
    std::string segment(rest.substr(0, rest.find('/')));
    rest.remove_prefix(std::min(rest.size(), segment.size() + 1));
    return segment;
}

DatasetAddress parse_dataset_address(const std::string& text) {
    std::string_view rest = text;
    rest.remove_prefix(rest.starts_with(kDatasetPrefix) ? kDatasetPrefix.size() : rest.size());
    const size_t hash = std::min(rest.find('#'), rest.size());
    const std::string selector(rest.substr(std::min(hash + 1, rest.size())));
    rest = rest.substr(0, hash);
    if (rest.ends_with('/')) rest.remove_suffix(1);
    DatasetAddress address{.name = take_segment(rest), .selector = selector};
    address.name.append("/").append(take_segment(rest));
    if (const size_t at = address.name.find('@'); at != std::string::npos) {
        std::string& revision = address.revision = address.name.substr(at + 1);
        address.name.resize(at);
        // As in refs/convert/parquet and refs/pr/7. Any other slash is written %2F.
        for (int more = revision == "refs" ? 2 : 0; more > 0; --more)
            revision.append("/").append(take_segment(rest));
        for (size_t slash = 0; (slash = revision.find("%2F")) != std::string::npos;)
            revision.replace(slash, 3, "/");
    }
    address.file = rest;
    if (!is_hub_name(address.name) || address.name.find('/') == std::string::npos ||
        !is_contained_path(address.revision) || (!rest.empty() && !is_contained_path(rest))) {
        throw InputError("", text + " is not a valid dataset address.",
                         "Write hf://datasets/OWNER/NAME/FILE, or hf://datasets/OWNER/NAME#CONFIG/SPLIT. "
                         "@REVISION may follow NAME.");
    }
    return address;
}

[[noreturn]] void refuse_unlisted(const DatasetAddress& address, const std::set<std::string>& listed) {
    constexpr size_t max_shown = 10;
    std::vector<std::string> files = matching_files(listed, "**");
    const std::string close = nearest(address.file, files);
    const char* more = files.size() > max_shown ? " and more" : "";
    files.resize(std::min(max_shown, files.size()));
    throw InputError("",
                     fmt::format("The dataset {} has no file {} at revision {}.", address.name, address.file,
                                 address.revision),
                     close.empty()
                         ? fmt::format("End the address with one of: {}{}.", fmt::join(files, ", "), more)
                         : fmt::format("Did you mean {}?", close));
}

// Returns paths relative to `folder`. Follows links to folders, down to `depth`.
std::set<std::string> files_under(const fs::path& folder, int depth) {
    using enum fs::directory_options;
    std::set<std::string> files;
    for (fs::recursive_directory_iterator entry(folder, follow_directory_symlink | skip_permission_denied);
         entry != fs::recursive_directory_iterator(); ++entry) {
        std::error_code broken_link;
        if (!entry->is_directory(broken_link)) files.insert(entry->path().lexically_relative(folder));
        if (entry.depth() >= depth || entry->path().filename() == ".git") entry.disable_recursion_pending();
        if (files.size() <= kMaxDatasetFiles) continue;
        throw InputError("",
                         fmt::format("{} contains more than {} files.", folder.string(), kMaxDatasetFiles),
                         "Use the dataset's own folder.");
    }
    return files;
}

// Selects the files of `address` among those of one commit. `fetch` returns a file's local path.
DatasetFiles files_of_commit(const DatasetAddress& address, const std::string& commit,
                             const std::set<std::string>& listed, bool is_eval,
                             const std::function<fs::path(const std::string&)>& fetch) {
    const std::string root = fmt::format("{}{}@{}", kDatasetPrefix, address.name, commit);
    DatasetFiles found{.pinned = address.file.empty() ? root : root + "/" + address.file};
    std::vector<std::string> names;
    if (listed.contains(address.file)) {
        names = {address.file};
    } else if (has_wildcards(address.file)) {
        names = matching_files(listed, address.file);
    } else {
        const std::string folder = address.file.empty() ? "" : address.file + "/";
        DatasetTree tree{address.name + (folder.empty() ? "" : "/" + address.file),
                         {},
                         [&](const std::string& file) { return fetch(folder + file); }};
        for (const std::string& file : listed) {
            if (file.starts_with(folder)) tree.files.insert(file.substr(folder.size()));
        }
        if (tree.files.empty()) refuse_unlisted(address, listed);
        const SplitFiles split = split_files(tree, address.selector, is_eval);
        for (const std::string& file : split.files) names.push_back(folder + file);
        found.pinned += "#" + split.selector;
        found.unassigned = split.unassigned;
    }
    if (names.empty()) refuse_unlisted(address, listed);
    if (!address.selector.empty() && found.pinned.find('#') == std::string::npos)
        throw InputError("", address.file + " names files, which have no splits.",
                         "Remove the # and what follows.");
    for (const std::string& name : names)
        found.shards.push_back({fmt::format("{}/{}", root, name), fetch(name)});
    return found;
}

// Other programs that fill the cache store no listing, and may have fetched only some files, or those of
// another split.
bool looks_complete(const DatasetFiles& found, const DatasetAddress& address, bool is_eval) {
    std::vector<std::string> names;
    for (const Shard& shard : found.shards) names.push_back(shard.name.substr(shard.name.rfind('@')));
    if (has_wildcards(address.file)) return missing_shards(names).empty();
    const std::string split = found.pinned.substr(found.pinned.find_last_of("#/") + 1);
    const auto is_of_split = [&](const std::string& name) { return name.find(split) != std::string::npos; };
    return (!address.selector.empty() || (split == "train") != is_eval) &&
           std::ranges::all_of(names, is_of_split);
}

// Empty unless the cache has every one of the files.
std::optional<DatasetFiles> cached_files(const DatasetAddress& address, const HubCache& cache, bool is_eval,
                                         bool needs_listing) {
    const std::optional<std::string> commit = cache.commit_of(address.revision);
    if (!commit || !fs::is_directory(cache.snapshot(*commit))) return std::nullopt;
    const fs::path snapshot = cache.snapshot(*commit);
    std::optional<std::set<std::string>> listed = cache.listing(*commit);
    if (fs::is_regular_file(snapshot / address.file)) listed = std::set{address.file};
    if (!listed && needs_listing) return std::nullopt;
    try {
        DatasetFiles found =
            files_of_commit(address, *commit, listed ? *listed : files_under(snapshot, kMaxDatasetDepth),
                            is_eval, [&](const std::string& file) {
                                if (!fs::is_regular_file(snapshot / file)) throw InputError("", file, "");
                                return snapshot / file;
                            });
        return listed || looks_complete(found, address, is_eval) ? std::optional(found) : std::nullopt;
    } catch (const InputError&) {
        return std::nullopt;
    }
}

DatasetFiles download_files(const DatasetAddress& address, const HubCache& cache, bool is_eval, bool retry,
                            const DownloadProgress& progress) {
    const HubClient hub(address.name, progress, Repository::Dataset);
    HubListing listing = hub.list(address.revision, retry);
    // A single file needs no paging through a long listing: its own request shows whether it exists.
    if (!listing.is_complete && !has_wildcards(address.file) && fs::path(address.file).has_extension()) {
        listing.files.insert(address.file);
    } else {
        listing = hub.list_all(std::move(listing));
        std::erase_if(listing.files, [](const std::string& file) { return !is_contained_path(file); });
        cache.record_listing(listing.commit, listing.files);
    }
    DatasetFiles found =
        files_of_commit(address, listing.commit, listing.files, is_eval, [&](const std::string& file) {
            fs::path path = cache.snapshot(listing.commit) / file;
            if (!fs::is_regular_file(path)) hub.download(listing.commit, file, cache);
            return path;
        });
    cache.record_commit(address.revision, listing.commit);
    return found;
}

DatasetFiles hub_files(const std::string& text, bool is_eval, const DownloadProgress& progress) {
    const DatasetAddress address = parse_dataset_address(text);
    const HubCache cache(address.name, Repository::Dataset);
    if (is_commit(address.revision)) {
        if (auto complete = cached_files(address, cache, is_eval, true)) return *complete;
    }
    const std::optional<DatasetFiles> cached = cached_files(address, cache, is_eval, false);
    if (const std::string offline = offline_variable(Repository::Dataset); !offline.empty()) {
        if (cached) return *cached;
        throw InputError(
            "", fmt::format("{} is not fully in the Hugging Face cache, and {} is set.", text, offline),
            fmt::format("Unset {} for one run, or use the path of a local copy.", offline));
    }
    try {
        return download_files(address, cache, is_eval, !cached, progress);
    } catch (const HubUnreachable&) {
        if (!cached) throw;
        return *cached;
    }
}

DatasetFiles local_files(const std::string& part, bool is_eval) {
    const fs::path root = dataset_root(part);
    DatasetFiles found{.pinned = part};
    std::error_code unreadable;  // reported when the file is opened
    std::vector<std::string> names;
    if (!fs::is_directory(root, unreadable)) {
        found.shards.push_back({part, part});
    } else if (const std::string rest = part.substr(root.string().size()); rest.empty() || rest[0] == '#') {
        const DatasetTree tree{root, files_under(root, kMaxDatasetDepth),
                               [&](const std::string& file) { return root / file; }};
        SplitFiles split = split_files(tree, rest.substr(rest.empty() ? 0 : 1), is_eval);
        names = std::move(split.files);
        found.unassigned = std::move(split.unassigned);
    } else {
        const std::string pattern = rest.substr(rest.find_first_not_of('/'));
        const bool is_deep = pattern.find("**") != std::string::npos;
        const auto depth = is_deep ? kMaxDatasetDepth : static_cast<int>(std::ranges::count(pattern, '/'));
        names = matching_files(files_under(root, depth), pattern);
        if (names.empty())
            throw InputError("", "No file matches " + part + ".", "Check the folder and the pattern.");
    }
    for (const std::string& name : names) found.shards.push_back({root / name, root / name});
    return found;
}

}  // namespace

DatasetFiles find_dataset_files(const std::string& part, bool is_eval, const DownloadProgress& progress) {
    try {
        return is_hub_address(part) ? hub_files(part, is_eval, progress) : local_files(part, is_eval);
    } catch (const std::system_error& error) {
        throw InputError("", fmt::format("Cannot get {}: {}.", part, error.what()),
                         "Check permissions and free space. HF_HUB_CACHE moves downloads to another folder.");
    }
}

void list_data_files(Json& value, const std::string& key) {
    if (value.is_object()) {
        for (auto& [name, item] : value.items())
            list_data_files(item, key.empty() ? name : key + "." += name);
        return;
    }
    const Setting* setting = find_setting(run_key_for(key));
    if (setting == nullptr || !setting->is(kData) || value.is_null() || !setting->accepts(value)) return;
    Json files = Json::array();
    for (const std::string part : value) {
        std::error_code unreadable;
        if (!part.starts_with('/') || !fs::is_directory(dataset_root(part), unreadable)) {
            files.push_back(part);
            continue;
        }
        const DatasetFiles found =
            with_setting_key(key, [&] { return find_dataset_files(part, key != "data.train"); });
        for (const Shard& shard : found.shards) files.push_back(shard.name);
    }
    value = files.size() == 1 ? files[0] : files;
}

}  // namespace reins
