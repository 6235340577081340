#include "assets/models/model_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "assets/adapters/adapter_files.h"
#include "assets/hub/hub_cache.h"
#include "assets/hub/hub_client.h"
#include "assets/models/tiny_model.h"
#include "base/problem.h"
#include "formats/tensors/safetensors.h"

namespace reins {
namespace {

using HasFile = std::function<bool(const std::string&)>;

// In download order.
std::vector<std::string> small_files(Fetch what) {
    std::vector<std::string> names = {"config.json"};
    if (what != Fetch::Tokenizer) names.insert(names.begin(), "generation_config.json");
    names.insert(names.end(), kTokenizerFiles.begin(), kTokenizerFiles.end());
    return names;
}

HasFile files_in(const fs::path& folder) {
    return [folder](const std::string& name) { return fs::exists(folder / name); };
}

bool lists_tokenizer(const HasFile& has) {
    return has("tokenizer.json") || has("vocab.txt") || (has("vocab.json") && has("merges.txt"));
}

// The file that holds or lists a full model's weights, or "".
std::string weights_entry(const HasFile& has) {
    const auto found = std::ranges::find_if(kWeightsEntries, has);
    return found == kWeightsEntries.end() ? "" : *found;
}

bool lists_adapter(const HasFile& has) {
    return has(kAdapterConfigFile) && weights_entry(has).empty();
}

// If the weights are sharded, their index must be in `folder`.
std::vector<std::string> weight_files(const fs::path& folder, const HasFile& has) {
    if (lists_adapter(has))
        return {has(kAdapterWeightsFile) ? kAdapterWeightsFile : kLegacyAdapterWeightsFile};
    const std::string entry = weights_entry(has);
    if (is_shard_index(entry)) return shard_names(folder / entry);
    return {entry.empty() ? kWeightsFile : entry};
}

void require_model_files(const std::string& model, const HasFile& has, Fetch what) {
    if (what != Fetch::Tokenizer && lists_adapter(has)) {
        if (has(kAdapterWeightsFile) || has(kLegacyAdapterWeightsFile)) return;
        throw InputError("",
                         fmt::format("The adapter {} has no {} or {}.", model, kAdapterWeightsFile,
                                     kLegacyAdapterWeightsFile),
                         "Use a complete copy of the adapter.");
    }
    if (what != Fetch::Tokenizer && !has("config.json")) {
        throw InputError("", fmt::format("{} has no config.json, and no {}.", model, kAdapterConfigFile),
                         "Choose a model saved by transformers, or an adapter saved by peft.");
    }
    if (what != Fetch::Tokenizer && weights_entry(has).empty()) {
        throw InputError("", fmt::format("{} has no {} or pytorch_model.bin.", model, kWeightsFile),
                         "Choose a model with weights for PyTorch.");
    }
    if (!lists_tokenizer(has)) {
        throw InputError(
            "", model + " has no tokenizer.json, vocab.txt, or vocab.json with merges.txt.",
            lists_adapter(has)
                ? "It is an adapter: use its base model."
                : "Save its tokenizer beside the weights with save_pretrained(FOLDER) in transformers.");
    }
}

void require_shards(const std::string& model, const fs::path& folder, const HasFile& has) {
    for (const std::string& shard : weight_files(folder, has)) {
        if (!has(shard)) {
            throw InputError("",
                             fmt::format("{} lacks {}, which {} lists.", model, shard, weights_entry(has)),
                             "Use a complete copy of the model.");
        }
    }
}

ModelFiles model_in_folder(const std::string& model, Fetch what) {
    const fs::path folder = fs::absolute(model);
    require_model_files(model, files_in(folder), what);
    if (what != Fetch::Tokenizer) require_shards(model, folder, files_in(folder));
    return {folder, "", contains_weights(folder)};
}

std::optional<ModelFiles> cached_model(const HubCache& cache, const std::string& revision, Fetch what) {
    const auto commit = cache.commit_of(revision);
    if (!commit) return std::nullopt;
    const fs::path folder = cache.snapshot(*commit);
    const HasFile has = files_in(folder);
    const bool weights = contains_weights(folder);
    const bool described = lists_adapter(has) || (has("config.json") && lists_tokenizer(has));
    if (what == Fetch::Tokenizer ? !lists_tokenizer(has) : !(described && weights)) return std::nullopt;
    return ModelFiles{folder, *commit, weights};
}

// Whether every file is either cached or known to be absent, so that the hub need not be asked.
bool is_snapshot_complete(const HubCache& cache, const std::string& commit, Fetch what) {
    std::vector<std::string> names = small_files(what);
    if (what != Fetch::Tokenizer && is_adapter(cache.snapshot(commit)))
        names.insert(names.end(), kWeightsEntries.begin(), kWeightsEntries.end());
    return std::ranges::all_of(names, [&](const std::string& name) {
        return fs::exists(cache.snapshot(commit) / name) || cache.is_absent(commit, name);
    });
}

ModelFiles download_model(const std::string& model, const HubClient& hub, const HubListing& listing,
                          const HubCache& cache, Fetch what) {
    const HasFile listed = [&](const std::string& name) { return listing.files.contains(name); };
    const fs::path folder = cache.snapshot(listing.commit);
    const auto ensure_cached = [&](const std::string& name) {
        if (!listed(name)) {
            cache.record_absent(listing.commit, name);
        } else if (!fs::exists(folder / name)) {
            hub.download(listing.commit, name, cache);
        }
    };
    require_model_files(model, listed, what);
    for (const std::string& name : listing.files) {
        if (name.starts_with(kTemplateFolder) && is_contained_path(name)) ensure_cached(name);
    }
    for (const std::string& name : small_files(what)) ensure_cached(name);
    if (what == Fetch::Tokenizer) return {folder, listing.commit, contains_weights(folder)};
    if (lists_adapter(listed)) {
        for (const char* name : kWeightsEntries) cache.record_absent(listing.commit, name);
        ensure_cached(kAdapterConfigFile);
    }
    if (const std::string entry = weights_entry(listed); is_shard_index(entry)) ensure_cached(entry);
    require_shards(model, folder, listed);
    // This also completes a full model that looks like an adapter because another program fetched only the
    // adapter's files.
    if (what == Fetch::Everything || is_adapter(folder)) {
        for (const std::string& name : weight_files(folder, listed)) ensure_cached(name);
    }
    return {folder, listing.commit, contains_weights(folder)};
}

ModelFiles model_from_hub(const std::string& model, const std::string& revision, Fetch what,
                          const DownloadProgress& progress) {
    if (!is_contained_path(revision)) {
        throw InputError("", fmt::format("\"{}\" is not a valid revision of {}.", revision, model),
                         "Use a branch, a tag or a commit.");
    }
    const HubCache cache(model);
    const std::optional<ModelFiles> cached = cached_model(cache, revision, what);
    const std::string offline = offline_variable();
    if (cached &&
        (!offline.empty() || (is_commit(revision) && is_snapshot_complete(cache, revision, what)))) {
        return *cached;
    }
    if (!offline.empty()) {
        throw InputError(
            "",
            fmt::format("{} at revision {} is not a folder and not fully in the Hugging Face cache, and "
                        "{} is set.",
                        model, revision, offline),
            fmt::format("Unset {} for one run, or use a folder that contains the model.", offline));
    }
    try {
        const HubClient hub(model, progress);
        ModelFiles files = download_model(model, hub, hub.list_all(hub.list(revision, !cached)), cache, what);
        cache.record_commit(revision, files.revision);
        return files;
    } catch (const HubUnreachable&) {
        if (!cached) throw;
        return *cached;
    }
}

}  // namespace

bool contains_weights(const fs::path& folder) {
    const HasFile has = files_in(folder);
    return std::ranges::all_of(weight_files(folder, has), has);
}

bool contains_tokenizer(const fs::path& folder) {
    return lists_tokenizer(files_in(folder));
}

std::string folder_or_name(const std::string& model) {
    std::error_code ignored;
    return fs::exists(model, ignored) ? fs::absolute(model).string() : model;
}

ModelFiles fetch_model(const std::string& model, const std::string& revision, Fetch what,
                       const DownloadProgress& progress) {
    try {
        if (model == kTinyModel) return {tiny_model_folder(), "", true};
        // A relative path would make a stored run depend on the working folder.
        const bool is_path = fs::path(model).is_absolute();
        if (is_path && fs::is_directory(model)) return model_in_folder(model, what);
        if (is_path && fs::exists(model)) {
            throw InputError("", model + " is a file, not a folder.",
                             "Use the folder that contains config.json.");
        }
        if (!is_hub_name(model)) {
            throw InputError(
                "", fmt::format("There is no folder \"{}\", and that is not a valid hub name.", model),
                fmt::format("Use a model's folder, a hub name such as distilbert/distilgpt2, or {}.",
                            kTinyModel));
        }
        return model_from_hub(model, revision.empty() ? "main" : revision, what, progress);
    } catch (const std::system_error& error) {
        throw InputError("", fmt::format("Cannot get the files of {}: {}.", model, error.what()),
                         "Check permissions and free space. HF_HUB_CACHE moves downloads to another folder.");
    }
}

}  // namespace reins
