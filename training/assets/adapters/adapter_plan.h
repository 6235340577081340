// An adapter fitted to a base model: which layers get a low-rank pair, and which tensors it has its own of.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "assets/models/model_info.h"
#include "formats/tensors/safetensors.h"
#include "schema/config/config.h"

namespace reins {

struct LowRankPlan {
    int64_t rank = 0;
    double scale = 0;
};

// Names are those of the base model, such as "model.layers.0.mlp.up_proj" and "lm_head.weight".
struct AdapterPlan {
    Json config;                                  // as adapter_config.json
    std::map<std::string, LowRankPlan> low_rank;  // by module
    std::set<std::string> saved;                  // the tensors that it has its own of
    std::set<std::string> frozen;                 // those of them that peft only stored, and does not train
    std::map<std::string, std::string> tied;      // a tensor that is one matrix with a saved one
    int vocabulary = 0;                           // where its embedding has another size than the base's
    int64_t parameters = 0;
    std::optional<TensorFiles> files;  // empty for a new adapter
    uint64_t seed = 0;                 // of a new one's first values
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

// The adapter's folder if it has a tokenizer, and else the base's.
fs::path tokenizer_folder(const fs::path& base, const std::optional<fs::path>& adapter);

// The base as a reward adapter turns it into a classifier.
ModelInfo as_classifier(ModelInfo base, const AdapterPlan& adapter);

}  // namespace reins
