#include "hub/planned_model.h"

#include <fmt/format.h>

#include "hub/safetensors.h"

namespace reins {
namespace {

// FNV-1a over each tensor's first bytes. Training changes them all, and reading whole weights would take
// minutes.
std::string weights_fingerprint(const fs::path& folder) {
    constexpr size_t sampled = 4096;
    uint64_t hash = 0xCBF29CE484222325;
    const TensorFiles files = TensorFiles::of_model(folder);
    for (const auto& [name, tensor] : files.tensors()) {
        for (const std::byte byte : tensor.bytes.first(std::min(sampled, tensor.bytes.size()))) {
            hash = (hash ^ std::to_integer<uint64_t>(byte)) * 0x100000001B3;
        }
    }
    return fmt::format("{:016x}", hash);
}

}  // namespace

PlannedModel pin_model(const std::string& model, const std::string& revision, const ModelFiles& files) {
    return {model, revision, files.revision, files.revision.empty() ? weights_fingerprint(files.folder) : ""};
}

ModelFiles fetch_pinned(const PlannedModel& pinned, Fetch what, const DownloadProgress& progress) {
    ModelFiles files =
        fetch_model(pinned.model, pinned.commit.empty() ? pinned.revision : pinned.commit, what, progress);
    if (pin_model(pinned.model, pinned.revision, files).fingerprint != pinned.fingerprint) {
        throw InputError("", fmt::format("The weights in {} have changed since the run began.", pinned.model),
                         "Put the original model back, or start a new run.");
    }
    return files;
}

}  // namespace reins
