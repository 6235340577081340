// A model's config.json, with the same field names for every family.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/files/files.h"
#include "base/json/json.h"

namespace reins {

enum class ModelRole { Policy, Classifier };

// A module that has weights, under its name in transformers and PEFT.
struct ModuleShape {
    enum class Kind { Linear, Other };  // only the blocks' linear layers count as Linear

    std::string name;
    Kind kind = Kind::Other;
    int64_t out = 0;
    int64_t in = 0;  // 0 for a norm
    bool has_bias = false;
};

struct ModelInfo {
    std::string type;  // model_type
    ModelRole role = ModelRole::Policy;
    int num_layers = 0;
    int hidden_size = 0;
    int num_heads = 0;
    int num_kv_heads = 0;
    int head_dim = 0;
    int intermediate_size = 0;  // of the feed-forward layers
    int vocab_size = 0;
    int max_positions = 0;
    std::string activation;
    double norm_epsilon = 0;
    bool tied_embeddings = false;
    std::vector<int32_t> eos_token_ids;
    std::optional<int32_t> pad_token_id;
    std::vector<std::string> labels;        // of a classifier, by index
    bool is_multi_label = false;            // each label has an independent probability
    std::vector<std::string> head_tensors;  // missing from a checkpoint that was saved for another task

    // The head's tensors that are newly initialized, since the files lack them or have them in another shape.
    std::set<std::string> new_tensors;
    int64_t replaced_outputs = 0;  // outputs of the stored head, if it is replaced because it has several

    // Llama family only.
    std::vector<float> rope_frequencies;  // [head_dim / 2], in radians per position
    float rope_scale = 1;                 // YaRN's factor on the sines and cosines
    std::vector<int> sliding_windows;     // [num_layers], how many tokens each layer attends to; 0 for all
    bool query_key_norms = false;
    bool query_key_value_bias = false;
    bool attention_out_bias = false;
    bool mlp_bias = false;

    // BERT and RoBERTa only.
    int token_types = 0;
    int first_position = 0;

    std::vector<ModuleShape> modules;  // without a classifier's head
    std::vector<ModuleShape> head;     // of a classifier: an encoder's pooling layer, and the last layer
    bool is_encoder = false;

    bool is_decoder() const { return !is_encoder; }
    // The prefix of every tensor's full name, except the head's. Files may omit it.
    std::string tensor_prefix() const;
    // Both exclude biases and norms, which are under 0.1% of the parameters.
    int64_t layer_parameters() const;
    int64_t embedding_parameters() const;
};

// Throws InputError for a family or an option that Reins cannot run in this role.
ModelInfo read_model_info(const fs::path& folder, ModelRole role);

// The model as a classifier with one output, to be trained as a reward model or a critic. Its files may hold
// a language model, a bare encoder or any classifier. With no weights in the folder, `new_tensors` is empty.
ModelInfo read_trainable_classifier_info(const fs::path& folder);

// Whether config.json states a classifier's number of labels. Otherwise only the weights show it.
bool config_has_label_count(const fs::path& folder);
// Throws InputError for a stored backbone tensor that the model's config does not account for.
void refuse_unused_tensors(const fs::path& folder, const ModelInfo& info);
// Throws InputError for a rule in generation_config.json that would change what transformers samples.
void refuse_generation_rules(const fs::path& folder);
// The classifier's class in transformers, such as "GPT2ForSequenceClassification".
std::string classifier_architecture(const ModelInfo& info);

// A classifier's labels by index, as its config.json names them.
std::vector<std::string> labels_of(const Json& config);

}  // namespace reins
