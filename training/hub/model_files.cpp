#include "hub/model_files.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <array>

#include "contract/problem.h"
#include "hub/hub_cache.h"
#include "hub/hub_client.h"
#include "hub/safetensors.h"
#include "hub/tiny_model.h"

namespace reins {
namespace {

using HasFile = std::function<bool(const std::string&)>;

// In download order. The files that make a snapshot usable come last, so that an interrupted download is not
// later taken for a model that has no optional files.
std::vector<std::string> small_files(Fetch what) {
    std::vector<std::string> names = {"tokenizer_config.json",
                                      "special_tokens_map.json",
                                      "added_tokens.json",
                                      "chat_template.jinja",
                                      "config.json",
                                      "tokenizer.json",
                                      "merges.txt",
                                      "vocab.json",
                                      "vocab.txt"};
    if (what != Fetch::Tokenizer) names.insert(names.begin(), "generation_config.json");
    return names;
}

HasFile files_in(const fs::path& folder) {
    return [folder](const std::string& name) { return fs::exists(folder / name); };
}

bool holds_tokenizer(const HasFile& has) {
    return has("tokenizer.json") || has("vocab.txt") || (has("vocab.json") && has("merges.txt"));
}

// The index, if the weights are in shards, must be in `folder`.
std::vector<std::string> weight_files(const fs::path& folder, const HasFile& has) {
    if (has(kWeightsFile) || !has(kWeightsIndex)) return {kWeightsFile};
    return shard_names(folder / kWeightsIndex);
}

bool holds_weights(const fs::path& folder) {
    const HasFile has = files_in(folder);
    return std::ranges::all_of(weight_files(folder, has), has);
}

void require_model_files(const std::string& model, const HasFile& has, Fetch what) {
    if (what != Fetch::Tokenizer && !has("config.json")) {
        throw InputError("", model + " has no config.json.", "Choose a model that transformers has saved.");
    }
    if (what != Fetch::Tokenizer && !has(kWeightsFile) && !has(kWeightsIndex)) {
        if (has("pytorch_model.bin") || has("pytorch_model.bin.index.json")) {
            throw InputError("", model + " has only .bin weights, and Reins reads safetensors.",
                             "Load it in transformers, call save_pretrained(FOLDER) and give that folder.");
        }
        throw InputError("", fmt::format("{} has no {}.", model, kWeightsFile),
                         "Choose a model with safetensors weights.");
    }
    if (!holds_tokenizer(has)) {
        throw InputError(
            "", model + " has no tokenizer.json, vocab.txt, or vocab.json with merges.txt.",
            "Save its tokenizer beside the weights with save_pretrained(FOLDER) in transformers.");
    }
}

void require_shards(const std::string& model, const fs::path& folder, const HasFile& has) {
    for (const std::string& shard : weight_files(folder, has)) {
        if (!has(shard)) {
            throw InputError("", fmt::format("{} lacks {}, which {} lists.", model, shard, kWeightsIndex),
                             "Use a complete copy of the model.");
        }
    }
}

ModelFiles model_in_folder(const std::string& model, Fetch what) {
    const fs::path folder = fs::absolute(model);
    require_model_files(model, files_in(folder), what);
    if (what != Fetch::Tokenizer) require_shards(model, folder, files_in(folder));
    return {folder, "", holds_weights(folder)};
}

// "name" or "owner/name".
bool is_hub_name(const std::string& model) {
    constexpr const char* allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./";
    return stays_inside(model) && !model.starts_with('.') && std::ranges::count(model, '/') <= 1 &&
           model.find_first_not_of(allowed) == std::string::npos && model.find("--") == std::string::npos;
}

bool hub_is_switched_off() {
    const std::string value = environment("HF_HUB_OFFLINE");
    return std::ranges::any_of(std::array{"1", "on", "yes", "true"},
                               [&](const char* yes) { return ::strcasecmp(value.c_str(), yes) == 0; });
}

std::optional<ModelFiles> cached_model(const HubCache& cache, const std::string& revision, Fetch what) {
    const auto commit = cache.commit_of(revision);
    if (!commit) return std::nullopt;
    const fs::path folder = cache.snapshot(*commit);
    const HasFile has = files_in(folder);
    const bool weights = holds_weights(folder);
    if (!holds_tokenizer(has) || (what != Fetch::Tokenizer && !(has("config.json") && weights)))
        return std::nullopt;
    return ModelFiles{folder, *commit, weights};
}

// Whether the hub could add nothing to the snapshot.
bool is_settled(const HubCache& cache, const std::string& commit, Fetch what) {
    return std::ranges::all_of(small_files(what), [&](const std::string& name) {
        return fs::exists(cache.snapshot(commit) / name) || cache.is_absent(commit, name);
    });
}

ModelFiles download_model(const std::string& model, const HubClient& hub, const HubListing& listing,
                          const HubCache& cache, Fetch what) {
    const HasFile listed = [&](const std::string& name) { return listing.files.contains(name); };
    const fs::path folder = cache.snapshot(listing.commit);
    const auto provide = [&](const std::string& name) {
        if (!listed(name)) {
            cache.record_absent(listing.commit, name);
        } else if (!fs::exists(folder / name)) {
            hub.download(listing.commit, name, cache);
        }
    };
    require_model_files(model, listed, what);
    for (const std::string& name : small_files(what)) provide(name);
    if (what != Fetch::Tokenizer) {
        if (!listed(kWeightsFile)) provide(kWeightsIndex);
        require_shards(model, folder, listed);
    }
    if (what == Fetch::Everything) {
        for (const std::string& name : weight_files(folder, listed)) provide(name);
    }
    return {folder, listing.commit, holds_weights(folder)};
}

ModelFiles model_from_hub(const std::string& model, const std::string& revision, Fetch what,
                          const DownloadProgress& progress) {
    if (!stays_inside(revision)) {
        throw InputError("", fmt::format("\"{}\" is no revision of {}.", revision, model),
                         "Give a branch, a tag or a commit.");
    }
    const HubCache cache(model);
    const std::optional<ModelFiles> cached = cached_model(cache, revision, what);
    if (cached && (hub_is_switched_off() || (is_commit(revision) && is_settled(cache, revision, what)))) {
        return *cached;
    }
    if (hub_is_switched_off()) {
        throw InputError(
            "",
            fmt::format("{} at revision {} is no folder and not wholly in the Hugging Face cache, and "
                        "HF_HUB_OFFLINE is set.",
                        model, revision),
            "Unset HF_HUB_OFFLINE for one run, or give a folder that holds the model.");
    }
    try {
        const HubClient hub(model, progress);
        ModelFiles files = download_model(model, hub, hub.list(revision, !cached), cache, what);
        cache.record_commit(revision, files.revision);
        return files;
    } catch (const HubUnreachable&) {
        if (!cached) throw;
        return *cached;
    }
}

}  // namespace

ModelFiles fetch_model(const std::string& model, const std::string& revision, Fetch what,
                       const DownloadProgress& progress) {
    try {
        if (model == kTinyModel) return {tiny_model_folder(), "", true};
        // A relative path would make a stored run depend on the working folder.
        const bool is_path = fs::path(model).is_absolute();
        if (is_path && fs::is_directory(model)) return model_in_folder(model, what);
        if (is_path && fs::exists(model)) {
            throw InputError("", model + " is a file, not a folder.",
                             "Give the folder that holds config.json.");
        }
        if (!is_hub_name(model)) {
            throw InputError(
                "", fmt::format("There is no folder \"{}\", and that is no hub name.", model),
                fmt::format("Give a model's folder, a hub name such as distilbert/distilgpt2, or {}.",
                            kTinyModel));
        }
        return model_from_hub(model, revision.empty() ? "main" : revision, what, progress);
    } catch (const std::system_error& error) {
        throw InputError("", fmt::format("Cannot get the files of {}: {}.", model, error.what()),
                         "Check permissions and free space. HF_HUB_CACHE moves downloads to another folder.");
    }
}

}  // namespace reins
