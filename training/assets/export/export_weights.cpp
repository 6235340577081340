#include "assets/export/export_weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "assets/adapters/adapter_files.h"
#include "assets/export/export.h"
#include "assets/export/matrix_merge.h"
#include "assets/models/stored_weights.h"
#include "base/problem.h"

namespace reins {
namespace {

[[noreturn]] void refuse_mismatch(const Checkpoint& checkpoint, const std::string& tensor) {
    throw InputError(
        "",
        fmt::format("The tensor {} of {} does not fit the base model.", tensor, checkpoint.folder().string()),
        "Pass the model that the run started from with --model, or restore the checkpoint.");
}

std::vector<float> read_trained(const Checkpoint& checkpoint, const std::string& name) {
    const std::vector<int64_t>& shape = checkpoint.shapes().at(name);
    std::vector<float> values(std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
    checkpoint.read(std::string(kWeightsGroup) + name, values);
    return values;
}

FloatMatrix read_trained_matrix(const Checkpoint& checkpoint, const std::string& name) {
    const std::vector<int64_t>& shape = checkpoint.shapes().at(name);
    return {shape[0], shape[1], read_trained(checkpoint, name)};
}

StreamedTensors trained_tensors(const Checkpoint& checkpoint, bool of_value_head) {
    StreamedTensors tensors;
    for (const auto& [name, shape] : checkpoint.shapes()) {
        if (name.starts_with(kCriticPrefix) || name.starts_with(kValueHeadPrefix) != of_value_head) continue;
        tensors[name] = {"F32", shape, [&checkpoint, name = name](const ByteSink& sink) {
                             const std::vector<float> values = read_trained(checkpoint, name);
                             sink(std::as_bytes(std::span(values)));
                         }};
    }
    return tensors;
}

// How the export changes one of the base model's linear layers.
struct MatrixChange {
    bool quantized = false;
    std::string down;  // the LoRA pair in the checkpoint, if there is one
    std::string up;
    float scale = 0;
};

StreamedTensor changed_matrix(const Checkpoint& checkpoint, const StoredTensor& stored,
                              const MatrixChange& change, bool inputs_first) {
    return {"F32", stored.shape, [&checkpoint, stored, change, inputs_first](const ByteSink& sink) {
                FloatMatrix matrix = to_float_matrix(stored);
                if (inputs_first) matrix = transposed(matrix);
                if (change.quantized) round_through_nf4(matrix);
                if (!change.down.empty()) {
                    add_lora_update(matrix, read_trained_matrix(checkpoint, change.up),
                                    read_trained_matrix(checkpoint, change.down), change.scale);
                }
                if (inputs_first) matrix = transposed(matrix);
                sink(std::as_bytes(std::span(matrix.values)));
            }};
}

std::vector<std::string> tensor_names(const ModuleShape& module) {
    std::vector<std::string> names = {module.name + ".weight"};
    if (module.has_bias) names.push_back(module.name + ".bias");
    return names;
}

std::string in_adapter(const std::string& name) {
    return std::string(kAdapterPrefix) + name;
}

// Whether the adapter's embedding, as trained or as stored, is also the output head.
bool ties_own_embeddings(const Checkpoint& checkpoint, const ModelInfo& base,
                         const ExportedAdapter& adapter) {
    if (!base.tied_embeddings || base.role != ModelRole::Policy ||
        checkpoint.shapes().contains(in_adapter(kLmHeadWeight)))
        return false;
    return !checkpoint.shapes().contains(in_adapter(base.embedding_weight())) ||
           AdapterConfig{adapter.config}.ties_embeddings();
}

class ModelAssembly {
public:
    ModelAssembly(const Checkpoint& checkpoint, const ModelInfo& base, const TensorFiles& stored,
                  const std::optional<TensorFiles>& start, Merge merge)
        : checkpoint_(checkpoint),
          base_(base),
          stored_(stored.tensors()),
          tied_(base.tied_embeddings && base.role == ModelRole::Policy) {
        if (merge == Merge::Nothing) return;
        StreamedTensors trained = trained_tensors(checkpoint, false);
        if (trains_adapter(checkpoint)) {
            ExportedAdapter adapter = assemble_adapter(checkpoint, base, start);
            tied_ = ties_own_embeddings(checkpoint, base, adapter);
            adapter_ = parse_adapter_config(adapter.config);
            trained = std::move(adapter.tensors);
        }
        // A full model's tensors are named as in the base model's file, which may omit the prefix.
        const bool lacks_prefix = !adapter_ && !stored_.contains(base.embedding_weight());
        for (auto& [name, tensor] : trained) {
            const bool is_stored = stored_.contains(name) && name != kLmHeadWeight && !is_in_head(name);
            pending_[adapter_                    ? name.substr(kAdapterPrefix.size())
                     : lacks_prefix && is_stored ? base.tensor_prefix + name
                                                 : name] = std::move(tensor);
        }
    }

    ExportedModel assemble() {
        ExportedModel model{.tied = tied_};
        if (tied_ && pending_.contains(kLmHeadWeight))
            pending_[base_.embedding_weight()] = pending_.extract(kLmHeadWeight).mapped();
        for (const ModuleShape& module : base_.modules()) {
            for (const std::string& name : tensor_names(module)) {
                if (name != kLmHeadWeight) {
                    model.tensors[name] = body_tensor(module, name);
                } else if (!tied_) {
                    model.tensors[base_.lm_head.stored_as + ".weight"] = body_tensor(module, name);
                }
            }
        }
        for (ModuleShape layer : base_.head) {
            // A stored adapter may bring a bias that the base lacks.
            layer.has_bias = layer.has_bias || pending_.contains(layer.name + ".bias");
            for (const std::string& name : tensor_names(layer)) {
                const bool is_bias = name.ends_with(".bias");
                const std::vector<int64_t> shape =
                    is_bias ? std::vector{layer.out} : std::vector{layer.out, layer.in};
                if (auto own = take_pending(name)) {
                    if (own->shape != shape) refuse_mismatch(checkpoint_, name);
                    model.tensors[name] = std::move(*own);
                } else if (!base_.new_tensors.contains(name)) {
                    model.tensors[name] = streamed(stored_tensor(name));
                } else if (adapter_) {
                    refuse_mismatch(checkpoint_, name);
                }
            }
        }
        if (!pending_.empty()) refuse_mismatch(checkpoint_, pending_.begin()->first);
        model.vocab_size = model.tensors.at(base_.embedding_weight()).shape.at(0);
        return model;
    }

private:
    bool is_in_head(const std::string& name) const {
        return std::ranges::any_of(
            base_.head, [&](const ModuleShape& layer) { return name.starts_with(layer.name + "."); });
    }

    const StoredTensor& stored_tensor(const std::string& name) const {
        const bool is_tied = name == kLmHeadWeight && base_.tied_embeddings;
        const auto found =
            find_stored_tensor(stored_, base_.tensor_prefix, is_tied ? base_.embedding_weight() : name);
        if (found == stored_.end()) refuse_mismatch(checkpoint_, name);
        return found->second;
    }

    std::optional<StreamedTensor> take_pending(const std::string& name) {
        for (const std::string& variant : tensor_name_variants(name)) {
            if (auto taken = pending_.extract(variant)) return std::move(taken.mapped());
        }
        return std::nullopt;
    }

    StreamedTensor body_tensor(const ModuleShape& module, const std::string& name) {
        const StoredTensor& stored = stored_tensor(name);
        if (std::optional<StreamedTensor> own = take_pending(name)) {
            const bool is_resized = adapter_ && (name == kLmHeadWeight || name == base_.embedding_weight());
            if (own->shape != stored.shape && !is_resized) refuse_mismatch(checkpoint_, name);
            return std::move(*own);
        }
        if (module.kind != ModuleShape::Kind::Linear || stored.shape.size() != 2) return streamed(stored);
        const bool inputs_first = module.layout == MatrixLayout::InOut;
        const MatrixChange change = take_change(module.name, stored, inputs_first);
        if (!change.quantized && change.down.empty()) return streamed(stored);
        if (!is_floating(stored.dtype)) {
            throw InputError("",
                             fmt::format("The base model's tensor {} is stored as {}.", name, stored.dtype),
                             "Pass the model that the run started from with --model.");
        }
        return changed_matrix(checkpoint_, stored, change, inputs_first);
    }

    MatrixChange take_change(const std::string& module, const StoredTensor& stored, bool inputs_first) {
        MatrixChange change{trains_on_nf4(checkpoint_)};
        const auto down = pending_.find(module + std::string(kLoraDownSuffix));
        const auto up = pending_.find(module + std::string(kLoraUpSuffix));
        if (!adapter_ || down == pending_.end() || up == pending_.end()) return change;
        const int64_t inputs = stored.shape[inputs_first ? 0 : 1];
        const int64_t outputs = stored.shape[inputs_first ? 1 : 0];
        const int64_t rank = down->second.shape.empty() ? 0 : down->second.shape[0];
        if (rank < 1 || down->second.shape != std::vector{rank, inputs})
            refuse_mismatch(checkpoint_, in_adapter(down->first));
        if (up->second.shape != std::vector{outputs, rank})
            refuse_mismatch(checkpoint_, in_adapter(up->first));
        change.down = in_adapter(pending_.extract(down).key());
        change.up = in_adapter(pending_.extract(up).key());
        change.scale = static_cast<float>(adapter_->scale(module, rank));
        return change;
    }

    const Checkpoint& checkpoint_;
    const ModelInfo& base_;
    const StoredTensors& stored_;
    bool tied_;
    std::optional<AdapterConfig> adapter_;
    StreamedTensors pending_;  // tensors that have not yet replaced or changed a tensor of the base
};

}  // namespace

StreamedTensors value_head_tensors(const Checkpoint& checkpoint) {
    return trained_tensors(checkpoint, true);
}

ExportedAdapter assemble_adapter(const Checkpoint& checkpoint, const ModelInfo& base,
                                 const std::optional<TensorFiles>& start) {
    const AdapterConfig config = parse_adapter_config(checkpoint.state().at("adapter"));
    ExportedAdapter adapter{trained_tensors(checkpoint, false), config.json};
    const std::string embedding = in_adapter(base.embedding_weight());
    const std::string head = in_adapter(kLmHeadWeight);
    // A run of format 1 also trained embeddings that peft would freeze or tie.
    const bool has_own_head = adapter.tensors.contains(head);
    if (has_own_head && adapter.config.contains("ensure_weight_tying"))
        adapter.config["ensure_weight_tying"] = false;
    adapter.config.erase("modules_to_tie");
    const bool is_tied = !has_own_head && config.ties_embeddings() && base.tied_embeddings &&
                         base.role == ModelRole::Policy && adapter.tensors.contains(embedding);
    for (const std::string& module : {base.embedding.tokens, std::string(kLmHead)}) {
        if (!is_tied && adapter.tensors.contains(in_adapter(module + ".weight")) && !config.saves(module))
            adapter.config["modules_to_save"].push_back(module.substr(module.rfind('.') + 1));
    }
    if (is_tied) adapter.tensors[head] = adapter.tensors.at(embedding);
    for (const Json& frozen : config.json.value(kFrozenTensorsKey, Json::array())) {
        const std::string name = in_adapter(frozen);
        if (start && start->tensors().contains(name))
            adapter.tensors.emplace(name, streamed(start->tensors().at(name)));
    }
    adapter.config.erase(kFrozenTensorsKey);
    return adapter;
}

ExportedModel assemble_full_model(const Checkpoint& checkpoint, const ModelInfo& base,
                                  const TensorFiles& stored, const std::optional<TensorFiles>& start,
                                  Merge merge) {
    return ModelAssembly(checkpoint, base, stored, start, merge).assemble();
}

}  // namespace reins
