#include "checkpoint/export_weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "checkpoint/export.h"
#include "checkpoint/matrix_merge.h"
#include "contract/problem.h"
#include "hub/adapter_files.h"

namespace reins {
namespace {

constexpr const char* kOutputHead = "lm_head.weight";

// How transformers names and stores a family's tensors.
struct TensorLayout {
    std::string prefix;  // of all but the output head; a file may leave it out
    std::string embedding;
    std::string blocks;
    bool tied_by_default = false;
    bool inputs_first = false;  // a linear layer's matrix is [in, out]
};

TensorLayout layout_of(const Json& config) {
    if (config.value("model_type", "") == "gpt2")
        return {"transformer.", "transformer.wte.weight", "transformer.h.", true, true};
    return {"model.", "model.embed_tokens.weight", "model.layers.", false, false};
}

// Such as "bert.encoder.layer.".
std::string blocks_of(const ModelInfo& info) {
    const std::string& first =
        std::ranges::find(info.modules, ModuleShape::Kind::Linear, &ModuleShape::kind)->name;
    return first.substr(0, first.find(".0.") + 1);
}

[[noreturn]] void refuse_misfit(const Checkpoint& checkpoint, const std::string& tensor) {
    throw InputError(
        "",
        fmt::format("The tensor {} of {} does not fit the base model.", tensor, checkpoint.folder().string()),
        "Give the model that the run started from with --model, or restore the checkpoint.");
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

// What happens to one of the base's linear layers.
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
                    add_low_rank(matrix, read_trained_matrix(checkpoint, change.up),
                                 read_trained_matrix(checkpoint, change.down), change.scale);
                }
                if (inputs_first) matrix = transposed(matrix);
                sink(std::as_bytes(std::span(matrix.values)));
            }};
}

// Under any name that the loader would find it by.
const StoredTensor* find_stored(const StoredTensors& stored, const std::string& name,
                                const std::string& prefix) {
    std::vector<std::string> spellings = {name};
    if (name.ends_with("LayerNorm.weight")) spellings.push_back(name.substr(0, name.rfind('.')) + ".gamma");
    if (name.ends_with("LayerNorm.bias")) spellings.push_back(name.substr(0, name.rfind('.')) + ".beta");
    for (const std::string& spelling : spellings) {
        auto found = stored.find(spelling);
        if (found == stored.end() && spelling.starts_with(prefix))
            found = stored.find(spelling.substr(prefix.size()));
        if (found != stored.end()) return &found->second;
    }
    return nullptr;
}

std::vector<std::string> tensor_names(const ModuleShape& module) {
    std::vector<std::string> names = {module.name + ".weight"};
    if (module.has_bias) names.push_back(module.name + ".bias");
    return names;
}

class ModelAssembly {
public:
    ModelAssembly(const Checkpoint& checkpoint, const TensorFiles& base, const Json& config)
        : checkpoint_(checkpoint),
          layout_(layout_of(config)),
          tied_(config.value("tie_word_embeddings", layout_.tied_by_default)),
          lacks_prefix_(std::ranges::none_of(
              base.tensors(), [&](const auto& entry) { return entry.first.starts_with(layout_.prefix); })),
          trained_(trained_policy_tensors(checkpoint)) {
        if (trains_adapter(checkpoint)) adapter_ = parse_adapter_config(checkpoint.state().at("adapter"));
        for (const auto& [name, tensor] : base.tensors()) base_[full_name(name)] = tensor;
        // A file may have a tied pair under either name, or both.
        if (tied_ && base_.contains(kOutputHead)) base_.emplace(layout_.embedding, base_[kOutputHead]);
        if (tied_ && base_.contains(layout_.embedding)) base_[kOutputHead] = base_[layout_.embedding];
    }

    // Only the tensors that a classifier has: the files may hold the head of another task.
    ModelAssembly(const Checkpoint& checkpoint, const TensorFiles& base, const ModelInfo& scorer)
        : checkpoint_(checkpoint),
          layout_{.blocks = blocks_of(scorer), .inputs_first = scorer.type == "gpt2"},
          tied_(false),
          lacks_prefix_(false),
          trained_(trained_policy_tensors(checkpoint)) {
        if (trains_adapter(checkpoint)) adapter_ = parse_adapter_config(checkpoint.state().at("adapter"));
        const auto take_stored = [&](const std::string& name) {
            const StoredTensor* stored = find_stored(base.tensors(), name, scorer.tensor_prefix());
            if (stored == nullptr) refuse_misfit(checkpoint, name);
            base_[name] = *stored;
        };
        for (const ModuleShape& module : scorer.modules)
            std::ranges::for_each(tensor_names(module), take_stored);
        for (ModuleShape layer : scorer.head) {
            // A stored adapter may bring a bias that the base lacks.
            layer.has_bias = layer.has_bias || is_trained(layer.name + ".bias");
            for (const std::string& name : tensor_names(layer)) {
                if (is_trained(name)) {
                    base_[name].shape =
                        name.ends_with(".bias") ? std::vector{layer.out} : std::vector{layer.out, layer.in};
                } else if (scorer.new_tensors.contains(name)) {
                    refuse_misfit(checkpoint, name);
                } else {
                    take_stored(name);
                }
            }
        }
    }

    WholeModel assemble() {
        WholeModel model{streamed(base_), tied_};
        for (const auto& [name, stored] : base_) {
            if (!name.starts_with(layout_.blocks) || !name.ends_with(".weight") || stored.shape.size() != 2)
                continue;
            const MatrixChange change = take_change(name, stored);
            if (!change.quantized && change.down.empty()) continue;
            if (!is_floating(stored.dtype)) {
                throw InputError(
                    "", fmt::format("The base model's tensor {} is stored as {}.", name, stored.dtype),
                    "Give the model that the run started from with --model.");
            }
            model.tensors[name] = changed_matrix(checkpoint_, stored, change, layout_.inputs_first);
        }
        for (const auto& [trained_name, tensor] : trained_) {
            const bool prefixed = trained_name.starts_with(kAdapterPrefix);
            const std::string name = full_name(trained_name.substr(prefixed ? kAdapterPrefix.size() : 0));
            if (!base_.contains(name) || base_[name].shape != tensor.shape)
                refuse_misfit(checkpoint_, trained_name);
            model.tensors[name] = tensor;
            // An adapter's copy of one half of a tied pair leaves the other half as it was.
            if (name == kOutputHead || (name == layout_.embedding && adapter_)) model.tied = false;
        }
        if (model.tied) model.tensors.erase(kOutputHead);
        return model;
    }

private:
    bool is_trained(const std::string& name) const {
        return trained_.contains(name) || trained_.contains(std::string(kAdapterPrefix) + name);
    }

    std::string full_name(const std::string& name) const {
        const bool complete = !lacks_prefix_ || name.starts_with(layout_.prefix) || name == kOutputHead;
        return complete ? name : layout_.prefix + name;
    }

    // Takes the layer's LoRA pair out of `trained_`, which is left with the tensors that replace the base's.
    MatrixChange take_change(const std::string& name, const StoredTensor& stored) {
        MatrixChange change{trains_on_nf4(checkpoint_)};
        const std::string module = name.substr(0, name.rfind('.'));
        const auto down = trained_.find(fmt::format("{}{}{}", kAdapterPrefix, module, kLoraDownSuffix));
        const auto up = trained_.find(fmt::format("{}{}{}", kAdapterPrefix, module, kLoraUpSuffix));
        if (!adapter_ || down == trained_.end() || up == trained_.end()) return change;
        const int64_t inputs = stored.shape[layout_.inputs_first ? 0 : 1];
        const int64_t outputs = stored.shape[layout_.inputs_first ? 1 : 0];
        const int64_t rank = down->second.shape.empty() ? 0 : down->second.shape[0];
        if (rank < 1 || down->second.shape != std::vector{rank, inputs})
            refuse_misfit(checkpoint_, down->first);
        if (up->second.shape != std::vector{outputs, rank}) refuse_misfit(checkpoint_, up->first);
        change.down = trained_.extract(down).key();
        change.up = trained_.extract(up).key();
        change.scale = static_cast<float>(adapter_->scale(module, rank));
        return change;
    }

    const Checkpoint& checkpoint_;
    TensorLayout layout_;
    bool tied_;
    bool lacks_prefix_;
    StreamedTensors trained_;
    std::optional<AdapterConfig> adapter_;
    StoredTensors base_;
};

}  // namespace

StreamedTensors trained_policy_tensors(const Checkpoint& checkpoint) {
    return trained_tensors(checkpoint, false);
}

StreamedTensors value_head_tensors(const Checkpoint& checkpoint) {
    return trained_tensors(checkpoint, true);
}

WholeModel whole_model(const Checkpoint& checkpoint, const TensorFiles& base, const Json& config) {
    return ModelAssembly(checkpoint, base, config).assemble();
}

StreamedTensors whole_scorer(const Checkpoint& checkpoint, const TensorFiles& base, const ModelInfo& scorer) {
    return ModelAssembly(checkpoint, base, scorer).assemble().tensors;
}

}  // namespace reins
