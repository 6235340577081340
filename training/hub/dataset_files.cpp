#include "hub/dataset_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "contract/pulse.h"
#include "hub/hub_client.h"

namespace reins {
namespace {

constexpr std::string_view kDatasetPrefix = "hf://datasets/";

struct DatasetAddress {
    std::string name;
    std::string revision = "main";
    std::string file;  // may be empty
};

// Takes the text up to the next slash, and that slash, off `rest`.
std::string take_segment(std::string_view& rest) {
    std::string segment(rest.substr(0, rest.find('/')));
    rest.remove_prefix(std::min(rest.size(), segment.size() + 1));
    return segment;
}

DatasetAddress parse_dataset_address(const std::string& text) {
    std::string_view rest = text;
    rest.remove_prefix(rest.starts_with(kDatasetPrefix) ? kDatasetPrefix.size() : rest.size());
    DatasetAddress address{take_segment(rest)};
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
        !stays_inside(address.revision) || (!rest.empty() && !stays_inside(rest))) {
        throw InputError("", text + " is no address of a dataset's file.",
                         "Write hf://datasets/OWNER/NAME/FILE, or hf://datasets/OWNER/NAME@REVISION/FILE.");
    }
    return address;
}

[[noreturn]] void refuse_unlisted(const DatasetAddress& address, const HubListing& listing) {
    constexpr size_t most = 10;
    std::vector<std::string> files;
    std::ranges::copy_if(listing.files, std::back_inserter(files), [](const std::string& file) {
        return !file.starts_with('.') && !file.ends_with(".md");
    });
    const std::string close = nearest(address.file, files);
    const char* more = files.size() > most ? " and more" : "";
    files.resize(std::min(most, files.size()));
    throw InputError(
        "",
        address.file.empty() ? fmt::format("The address names no file of the dataset {}.", address.name)
                             : fmt::format("The dataset {} has no file {} at revision {}.", address.name,
                                           address.file, address.revision),
        close.empty() ? fmt::format("End the address with one of: {}{}.", fmt::join(files, ", "), more)
                      : fmt::format("Did you mean {}?", close));
}

// Returns the commit whose snapshot has the file.
std::string provide_dataset_file(const DatasetAddress& address, const HubCache& cache,
                                 const DownloadProgress& progress) {
    const auto is_there = [&](const std::string& commit) {
        return fs::is_regular_file(cache.snapshot(commit) / address.file);
    };
    const std::optional<std::string> known = cache.commit_of(address.revision);
    const bool is_cached = known && is_there(*known);
    if (is_cached && (is_commit(address.revision) || hub_is_switched_off())) return *known;
    if (hub_is_switched_off()) {
        throw InputError("",
                         fmt::format("{} of {} at revision {} is not in the Hugging Face cache, and "
                                     "HF_HUB_OFFLINE is set.",
                                     address.file, address.name, address.revision),
                         "Unset HF_HUB_OFFLINE for one run, or give the path of a copy.");
    }
    try {
        const HubClient hub(address.name, progress, Repository::Dataset);
        const HubListing listing = hub.list(address.revision, !is_cached);
        if (!listing.files.contains(address.file)) refuse_unlisted(address, listing);
        if (!is_there(listing.commit)) hub.download(listing.commit, address.file, cache);
        cache.record_commit(address.revision, listing.commit);
        return listing.commit;
    } catch (const HubUnreachable&) {
        if (!is_cached) throw;
        return *known;
    }
}

}  // namespace

DatasetFile fetch_dataset_file(const std::string& address, const DownloadProgress& progress) {
    const DatasetAddress parts = parse_dataset_address(address);
    try {
        const HubCache cache(parts.name, Repository::Dataset);
        const std::string commit = provide_dataset_file(parts, cache, progress);
        return {cache.snapshot(commit) / parts.file,
                fmt::format("{}{}@{}/{}", kDatasetPrefix, parts.name, commit, parts.file)};
    } catch (const std::system_error& error) {
        throw InputError("", fmt::format("Cannot get {}: {}.", address, error.what()),
                         "Check permissions and free space. HF_HUB_CACHE moves downloads to another folder.");
    }
}

fs::path local_data_file(const fs::path& file) {
    if (!is_hub_address(file.string())) return file;
    // A rank on another machine may have to download it, which is no stall.
    const auto tick = [](const std::string& /*file*/, int64_t /*done*/, int64_t /*total*/) {
        pulse::tick();
        return true;
    };
    return fetch_dataset_file(file.string(), tick).path;
}

}  // namespace reins
