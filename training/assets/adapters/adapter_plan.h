// Matches an adapter to a base model: which layers get LoRA matrices, and which tensors the adapter replaces.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "assets/models/model_info.h"
#include "formats/tensors/safetensors.h"
#include "schema/config/config.h"

namespace reins {

struct LoraLayerPlan {
    int64_t rank = 0;
    double scale = 0;
};

// Names are those of the base model, such as "model.layers.0.mlp.up_proj" and "lm_head.weight".
struct AdapterPlan {
    Json config;                                       // as adapter_config.json
    std::map<std::string, LoraLayerPlan> lora_layers;  // by module
    std::set<std::string> saved;                       // full tensors that the adapter has its own copy of
    std::set<std::string> frozen;             // the saved tensors that peft stores but does not train
    std::map<std::string, std::string> tied;  // from a tensor to the saved tensor that it is tied to
    int vocab_size = 0;                       // nonzero if the adapter resizes the base model's embedding
    int64_t parameters = 0;
    std::optional<TensorFiles> files;  // empty for a new adapter
    uint64_t seed = 0;                 // initializes a new adapter
    std::vector<std::string> labels;   // of a reward adapter
};

// These throw InputError, naming the layer or tensor that does not fit the base.
// On a classifier, a new adapter also has its own copy of the head.
AdapterPlan plan_new_adapter(const ModelInfo& base, const Config& config);
// A classifier's labels are named by a config.json beside it, if there is one.
AdapterPlan plan_stored_adapter(const ModelInfo& base, const fs::path& folder, ModelRole role);

// The hub name or absolute folder that a stored adapter names as its base. Throws InputError if it names
// none.
std::string base_of_adapter(const fs::path& folder);

// The adapter's folder if it has a tokenizer, otherwise the base model's folder.
fs::path tokenizer_folder(const fs::path& base, const std::optional<fs::path>& adapter);

// Describes the base model as the classifier that a reward adapter turns it into.
ModelInfo as_classifier(ModelInfo base, const AdapterPlan& adapter);

}  // namespace reins
