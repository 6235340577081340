// A model's architecture as data: its sizes, its tensors' names and shapes, and the kinds of its layers. A
// file in families/ fills it in from config.json. The builder, the memory estimate, LoRA and export all read
// it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace reins {

// The output head's name in transformers and PEFT.
inline constexpr const char* kLmHead = "lm_head";
inline constexpr const char* kLmHeadWeight = "lm_head.weight";

enum class MatrixLayout { OutIn, InOut };  // transformers' Conv1D stores its matrix as [in, out]

// A module that has weights, under its name in transformers and PEFT.
struct ModuleShape {
    // Only the blocks' projections count as Linear: those can have LoRA and be quantized.
    enum class Kind { Linear, Embedding, Head, LayerNorm, RmsNorm };

    std::string name;
    Kind kind = Kind::Linear;
    int64_t out = 0;  // an embedding's rows
    int64_t in = 0;   // 0 for a norm
    bool has_bias = false;
    MatrixLayout layout = MatrixLayout::OutIn;

    std::vector<int64_t> weight_shape() const;
};

// Linear layers on the same input. They run as one matmul, and their outputs are concatenated.
using LinearGroup = std::vector<ModuleShape>;

enum class QkvLayout {
    Stacked,  // all query heads, then all key heads, then all value heads
    PerHead,  // the first head's query, key and value, then the second head's
};

struct AttentionSpec {
    LinearGroup query_key_value;
    QkvLayout qkv_layout = QkvLayout::Stacked;
    std::optional<ModuleShape> query_norm;  // over each head
    std::optional<ModuleShape> key_norm;
    ModuleShape output;
    bool uses_rope = false;
    int sliding_window = 0;  // how many tokens each token attends to; 0 for all
};

struct MlpSpec {
    LinearGroup up;
    ModuleShape down;
    bool is_gated = false;  // `up` yields the gate, and then the values
};

enum class Residual {
    PreNorm,   // x += attention(norm(x)); x += mlp(norm(x))
    PostNorm,  // x = norm(x + attention(x)); x = norm(x + mlp(x))
    Parallel,  // x += attention(norm(x)) + mlp(norm(x))
};

struct BlockSpec {
    Residual residual = Residual::PreNorm;
    ModuleShape attention_norm;
    AttentionSpec attention;
    ModuleShape mlp_norm;
    MlpSpec mlp;

    std::vector<LinearGroup> linear_groups() const;
    std::vector<ModuleShape> modules() const;
};

struct EmbeddingSpec {
    std::string tokens;                    // the name of the [vocab_size, hidden_size] table
    std::optional<ModuleShape> positions;  // if they are learned
    int first_position = 0;                // the row of `positions` for a sequence's first token
    std::optional<ModuleShape> token_types;
    std::optional<ModuleShape> norm;
};

struct RopeSpec {
    // In radians per position. Only a head's first 2 * frequencies.size() dimensions are rotated.
    std::vector<float> frequencies;
    float scale = 1;  // YaRN's factor on the sines and cosines
};

struct LmHeadSpec {
    std::string stored_as = kLmHead;  // the module's name in the weight files
    bool is_centred = false;          // the logits share a large offset; see OutputHead
};

// An encoder's hidden layer on the first token.
struct PoolerSpec {
    enum class Activation { Tanh, Relu };

    std::string name;
    Activation activation = Activation::Tanh;
};

// The head that makes the model a sequence classifier. Without a pooler, it reads the last token.
struct ClassifierSpec {
    std::optional<PoolerSpec> pooler;
    std::string output = "score";
    std::vector<std::string> modules_to_save = {"score"};  // the head's names in a PEFT adapter's config
};

struct ModelSpec {
    int num_layers = 0;
    int hidden_size = 0;
    int num_heads = 0;
    int num_kv_heads = 0;
    int head_dim = 0;
    int intermediate_size = 0;  // of the MLP
    int vocab_size = 0;
    int max_positions = 0;
    std::string activation;
    double norm_epsilon = 0;
    bool tied_embeddings = false;
    bool is_encoder = false;
    bool needs_float32 = false;  // bfloat16 rounding changes its outputs too much

    // The prefix of every tensor's full name, except the head's. Files may omit it.
    std::string tensor_prefix;
    std::vector<std::string> ignored_buffers;  // name suffixes of buffers that older transformers saved
    EmbeddingSpec embedding;
    std::optional<RopeSpec> rope;
    std::vector<BlockSpec> blocks;
    std::optional<ModuleShape> final_norm;
    LmHeadSpec lm_head;
    ClassifierSpec classifier;

    bool is_decoder() const { return !is_encoder; }
    std::string embedding_weight() const { return embedding.tokens + ".weight"; }
    ModuleShape token_embedding() const;
    // Every module except the head.
    std::vector<ModuleShape> backbone_modules() const;
    std::vector<ModuleShape> classifier_modules(int64_t labels) const;
    // Of one block. Excludes biases and norms, which are under 0.1% of the parameters.
    int64_t layer_parameters() const;
};

}  // namespace reins
