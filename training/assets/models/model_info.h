// Reads a model's folder: its family's spec, and the tokens, labels and head that it has in a role.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "assets/models/model_spec.h"
#include "base/files/files.h"
#include "base/json/json.h"

namespace reins {

enum class ModelRole { Policy, Classifier };

struct ModelInfo : ModelSpec {
    ModelRole role = ModelRole::Policy;
    std::string classifier_class;  // in transformers, such as "GPT2ForSequenceClassification"
    std::vector<int32_t> eos_token_ids;
    std::optional<int32_t> pad_token_id;
    std::vector<std::string> labels;  // of a classifier, by index
    bool is_multi_label = false;      // each label has an independent probability
    std::vector<ModuleShape> head;    // of a classifier: an encoder's pooling layer, and the last layer

    // The head's tensors that are newly initialized, since the files lack them or have them in another shape.
    std::set<std::string> new_tensors;
    int64_t replaced_outputs = 0;  // outputs of the stored head, if it is replaced because it has several

    // The backbone and a policy's output head, without a classifier's head.
    std::vector<ModuleShape> modules() const;
    // Of the embedding tables and a policy's output head.
    int64_t embedding_parameters() const;
};

// Throws InputError for a family or an option that Reins cannot run.
ModelSpec read_model_spec(const fs::path& folder);

// Throws InputError for a family or an option that Reins cannot run in this role.
ModelInfo read_model_info(const fs::path& folder, ModelRole role);

// The model as a classifier with one output, to be trained as a reward model or a critic. Its files may hold
// a language model, a bare encoder or any classifier. With no weights in the folder, `new_tensors` is empty.
ModelInfo read_trainable_classifier_info(const fs::path& folder);

// Whether config.json states a classifier's number of labels. Otherwise only the weights show it.
bool config_has_label_count(const fs::path& folder);
// Throws InputError for a rule in generation_config.json that would change what transformers samples.
void refuse_generation_rules(const fs::path& folder);

// A classifier's labels by index, as its config.json names them.
std::vector<std::string> labels_of(const Json& config);

}  // namespace reins
