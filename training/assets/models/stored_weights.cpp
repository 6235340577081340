#include "assets/models/stored_weights.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/problem.h"

namespace reins {
namespace {

// A pooler under the backbone's prefix is also part of a checkpoint that was saved for another task.
void require_classifier_head(const std::string& model, const ModelInfo& info, const StoredTensors& stored) {
    for (const ModuleShape& layer : info.head) {
        const std::string tensor = layer.name + ".weight";
        if (tensor.starts_with(info.tensor_prefix) || info.new_tensors.contains(tensor) ||
            stored.contains(tensor))
            continue;
        throw InputError("", fmt::format("The weights of {} have no tensor {}.", model, tensor),
                         "Use a checkpoint that was trained as a classifier and saved with its head.");
    }
}

void require_block_matrices(const std::string& model, const ModelInfo& info, const StoredTensors& stored) {
    for (const ModuleShape& module : info.modules()) {
        if (module.kind != ModuleShape::Kind::Linear) continue;
        const std::string tensor = module.name + ".weight";
        const auto found = find_stored_tensor(stored, info.tensor_prefix, tensor);
        const std::vector<int64_t> expected = module.weight_shape();
        if (found != stored.end() && found->second.shape == expected) continue;
        throw InputError(
            "",
            found == stored.end()
                ? fmt::format("The weights of {} have no tensor {}.", model, tensor)
                : fmt::format("The tensor {} of {} has the shape [{}], and config.json calls for [{}].",
                              tensor, model, fmt::join(found->second.shape, ", "), fmt::join(expected, ", ")),
            "Use the config.json that was saved with these weights.");
    }
}

void refuse_unused_tensors(const fs::path& folder, const ModelInfo& info, const StoredTensors& stored) {
    std::set<std::string> used;
    std::set<std::string> roots;  // such as "layers", under which all tensors belong to the backbone
    const auto short_name = [&](const std::string& name) {
        return name.substr(name.starts_with(info.tensor_prefix) ? info.tensor_prefix.size() : 0);
    };
    for (const ModuleShape& module : info.modules()) {
        const std::string name = short_name(module.name);
        roots.insert(name.substr(0, name.find('.')));
        used.insert({name + ".weight", name + ".gamma"});
        if (module.has_bias) used.insert({name + ".bias", name + ".beta"});
    }
    for (const auto& entry : stored) {
        const std::string name = short_name(entry.first);
        const auto is_buffer = [&](const std::string& suffix) { return name.ends_with(suffix); };
        if (used.contains(name) || !roots.contains(name.substr(0, name.find('.'))) ||
            std::ranges::any_of(info.ignored_buffers, is_buffer))
            continue;
        throw InputError(
            "",
            fmt::format("The weights in {} have the tensor {}, which config.json does not account for.",
                        folder.string(), entry.first),
            "Use the config.json that was saved with these weights, or correct its layer count or bias "
            "flags.");
    }
}

}  // namespace

TensorFiles open_model_weights(const fs::path& folder, const ModelSpec& spec) {
    TensorFiles files = TensorFiles::of_model(folder);
    files.rename(spec.lm_head.stored_as + ".weight", kLmHeadWeight);
    if (spec.final_norm && files.tensors().contains(spec.final_norm->name + ".weight"))
        files.rename(kLmHeadWeight, spec.embedding_weight());
    return files;
}

// The original BERT checkpoints call a LayerNorm's tensors gamma and beta.
std::vector<std::string> tensor_name_variants(const std::string& name) {
    std::vector<std::string> variants = {name};
    if (name.ends_with("LayerNorm.weight")) variants.push_back(name.substr(0, name.rfind('.')) + ".gamma");
    if (name.ends_with("LayerNorm.bias")) variants.push_back(name.substr(0, name.rfind('.')) + ".beta");
    return variants;
}

StoredTensors::const_iterator find_stored_tensor(const StoredTensors& stored, const std::string& prefix,
                                                 const std::string& name) {
    for (const std::string& variant : tensor_name_variants(name)) {
        auto found = stored.find(variant);
        if (found == stored.end() && variant.starts_with(prefix))
            found = stored.find(variant.substr(prefix.size()));
        if (found != stored.end()) return found;
    }
    return stored.end();
}

void check_stored_weights(const std::string& model, const fs::path& folder, const ModelInfo& info) {
    const TensorFiles files = open_model_weights(folder, info);
    require_classifier_head(model, info, files.tensors());
    require_block_matrices(model, info, files.tensors());
    refuse_unused_tensors(folder, info, files.tensors());
}

}  // namespace reins
