// What a model's config.json says, in the same words for every family.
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

// A module that has weights, under the name that transformers and PEFT know it by.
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
    int layers = 0;
    int width = 0;
    int heads = 0;
    int key_value_heads = 0;
    int head_width = 0;
    int inner_width = 0;  // of the feed-forward layers
    int vocabulary = 0;
    int context = 0;  // positions
    std::string activation;
    double norm_epsilon = 0;
    bool tied_embeddings = false;
    std::vector<int32_t> end_tokens;
    std::optional<int32_t> pad_token;
    std::vector<std::string> labels;        // of a classifier, by index
    bool is_multi_label = false;            // each label has a probability of its own
    std::vector<std::string> head_tensors;  // that a checkpoint saved for another task would lack

    // The head's tensors that training starts anew, since the files lack them or have them in another shape.
    std::set<std::string> new_tensors;
    int64_t replaced_outputs = 0;  // of the stored head, if it is replaced for having several

    // Of the Llama family.
    std::vector<float> rope_frequencies;  // radians a position, for each pair of a head's width
    float rope_scale = 1;                 // YaRN's factor on the sines and cosines
    std::vector<int> windows;             // how many tokens each layer sees; 0 for all
    bool query_key_norms = false;
    bool query_key_value_bias = false;
    bool attention_out_bias = false;
    bool feed_bias = false;

    // Of BERT and RoBERTa.
    int token_types = 0;
    int first_position = 0;

    std::vector<ModuleShape> modules;  // without a classifier's head
    std::vector<ModuleShape> head;     // of a classifier: an encoder's pooling layer, and the last layer
    bool is_encoder = false;

    bool is_decoder() const { return !is_encoder; }
    // Of the full names of all tensors but the head's. Files may leave it out.
    std::string tensor_prefix() const;
    // Without biases and norms, which are under a thousandth.
    int64_t layer_parameters() const;
    int64_t embedding_parameters() const;
};

// Throws InputError for a family, or an option of it, that Reins cannot run in this role.
ModelInfo read_model_info(const fs::path& folder, ModelRole role);

// The model as a classifier with one output, to be trained as a reward model or a critic. Its files may hold
// a language model, a bare encoder or any classifier. With no weights in the folder, `new_tensors` is empty.
ModelInfo read_scorer_info(const fs::path& folder);

// Whether config.json says how many labels a classifier has. Else only its weights tell.
bool counts_labels(const fs::path& folder);
// Throws InputError for a stored tensor that belongs to the model's body and that its configuration has no
// use for.
void refuse_unused_tensors(const fs::path& folder, const ModelInfo& info);
// Throws InputError for a rule in generation_config.json that would change what transformers samples.
void refuse_generation_rules(const fs::path& folder);
// Its class in transformers, such as "GPT2ForSequenceClassification".
std::string classifier_architecture(const ModelInfo& info);

// A classifier's labels by index, as its config.json names them.
std::vector<std::string> labels_of(const Json& config);

}  // namespace reins
