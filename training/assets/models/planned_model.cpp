#include "assets/models/planned_model.h"

#include <fmt/format.h>

#include "assets/adapters/adapter_files.h"
#include "assets/models/stored_weights.h"
#include "base/fnv_hash.h"
#include "base/problem.h"
#include "formats/checksum.h"
#include "formats/tensors/safetensors.h"

namespace reins {
namespace {

// A fingerprint depends on the order of the tensors' names, which are those that the model is loaded by.
TensorFiles weights_to_fingerprint(const fs::path& folder) {
    try {
        return open_model_weights(folder, read_model_spec(folder));
    } catch (const InputError&) {
        return TensorFiles::of_model(folder);  // the model's own check reports an unsupported config.json
    }
}

// FNV-1a over each tensor's first bytes. Training changes every tensor, and reading all the weights would
// take minutes.
std::string weights_fingerprint(const fs::path& folder) {
    constexpr size_t sampled = 4096;
    uint64_t hash = kFnvOffsetBasis;
    const auto mix = [&](std::span<const std::byte> bytes) {
        hash = fnv1a({reinterpret_cast<const char*>(bytes.data()), std::min(sampled, bytes.size())}, hash);
    };
    const bool adapts = is_adapter(folder);
    const TensorFiles files = adapts ? TensorFiles::of_adapter(folder) : weights_to_fingerprint(folder);
    const AdapterConfig config = adapts ? read_adapter_config(folder) : AdapterConfig();
    for (const auto& [name, tensor] : files.tensors()) {
        mix(tensor.bytes);
        if (!adapts || !name.ends_with(kLoraDownSuffix)) continue;
        // An edited alpha changes an adapter as much as different weights would.
        const size_t length = name.size() - kAdapterPrefix.size() - kLoraDownSuffix.size();
        const double scale = config.scale(name.substr(kAdapterPrefix.size(), length), tensor.shape[0]);
        mix(std::as_bytes(std::span(&scale, 1)));
    }
    return fmt::format("{:016x}", hash);
}

std::map<std::string, std::string> small_file_hashes(const fs::path& folder) {
    std::vector<const char*> files = {"config.json", "generation_config.json"};
    files.insert(files.end(), kTokenizerFiles.begin(), kTokenizerFiles.end());
    std::map<std::string, std::string> hashes;
    for (const char* file : files)
        hashes[file] = fs::exists(folder / file) ? sha256_of_file(folder / file).substr(0, 16) : "";
    return hashes;
}

}  // namespace

PlannedModel pin_model(const std::string& model, const std::string& revision, const ModelFiles& files) {
    if (!files.revision.empty()) return {model, revision, files.revision};
    return {model, revision, "", weights_fingerprint(files.folder), small_file_hashes(files.folder)};
}

fs::path fetch_policy_tokenizer(const PlannedModels& models) {
    if (const auto adapter = models.find("policy.adapter"); adapter != models.end()) {
        // If the adapter's tokenizer is an unchanged copy of the base's, as in an export, the adapter's
        // folder is not needed.
        const PlannedModel& base = models.at("policy");
        const auto is_same = [&](const char* file) {
            return !adapter->second.files.contains(file) || adapter->second.files.at(file).empty() ||
                   (base.files.contains(file) && base.files.at(file) == adapter->second.files.at(file));
        };
        if (!adapter->second.commit.empty() || !std::ranges::all_of(kTokenizerFiles, is_same)) {
            fs::path folder = fetch_pinned(adapter->second, Fetch::Description).folder;
            if (contains_tokenizer(folder)) return folder;
        }
    }
    const PlannedModel& policy = models.at("policy");
    return fetch_pinned(policy, policy.commit.empty() ? Fetch::Description : Fetch::Tokenizer).folder;
}

ModelFiles fetch_pinned(const PlannedModel& pinned, Fetch what, const DownloadProgress& progress) {
    ModelFiles files =
        fetch_model(pinned.model, pinned.commit.empty() ? pinned.revision : pinned.commit, what, progress);
    const PlannedModel now = pin_model(pinned.model, pinned.revision, files);
    if (now.fingerprint != pinned.fingerprint) {
        throw InputError("", fmt::format("The weights in {} have changed since the run began.", pinned.model),
                         "Put the original model back, or start a new run.");
    }
    for (const auto& [file, hash] : pinned.files) {
        if (!now.files.contains(file) || now.files.at(file) == hash) continue;
        throw InputError("", fmt::format("{} in {} has changed since the run began.", file, pinned.model),
                         "Put the original model back, or start a new run.");
    }
    return files;
}

}  // namespace reins
