#include "assets/models/families/llama_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "assets/models/families/modules.h"
#include "assets/models/families/rope.h"
#include "base/problem.h"

namespace reins::families {
namespace {

BlockSpec llama_block(const ModelSpec& spec, const LlamaLayout& layout, const std::string& layer) {
    const int64_t hidden = spec.hidden_size;
    const int64_t queries = int64_t{spec.num_heads} * spec.head_dim;
    const int64_t keys = int64_t{spec.num_kv_heads} * spec.head_dim;
    const bool qkv_bias = layout.query_key_value_bias;
    BlockSpec block{
        .attention_norm = rms_norm(layer + "input_layernorm", hidden),
        .attention = {.query_key_value = {linear(layer + "self_attn.q_proj", hidden, queries, qkv_bias),
                                          linear(layer + "self_attn.k_proj", hidden, keys, qkv_bias),
                                          linear(layer + "self_attn.v_proj", hidden, keys, qkv_bias)},
                      .output =
                          linear(layer + "self_attn.o_proj", queries, hidden, layout.attention_output_bias),
                      .uses_rope = true},
        .mlp_norm = rms_norm(layer + "post_attention_layernorm", hidden),
        .mlp = {.up = {linear(layer + "mlp.gate_proj", hidden, spec.intermediate_size, layout.mlp_bias),
                       linear(layer + "mlp.up_proj", hidden, spec.intermediate_size, layout.mlp_bias)},
                .down = linear(layer + "mlp.down_proj", spec.intermediate_size, hidden, layout.mlp_bias),
                .is_gated = true}};
    if (layout.query_key_norms) {
        block.attention.query_norm = rms_norm(layer + "self_attn.q_norm", spec.head_dim);
        block.attention.key_norm = rms_norm(layer + "self_attn.k_norm", spec.head_dim);
    }
    return block;
}

}  // namespace

ModelSpec read_llama_layout(const Json& config, const LlamaLayout& layout) {
    ModelSpec spec;
    spec.num_layers = config.at("num_hidden_layers");
    spec.hidden_size = config.at("hidden_size");
    spec.num_heads = config.at("num_attention_heads");
    // A missing num_key_value_heads means the config class's default; null means num_attention_heads.
    spec.num_kv_heads = config.contains("num_key_value_heads")
                            ? option_or(config, "num_key_value_heads", spec.num_heads)
                            : layout.num_kv_heads.value_or(spec.num_heads);
    spec.head_dim = option_or(config, "head_dim",
                              layout.head_dim.value_or(spec.hidden_size / std::max(1, spec.num_heads)));
    spec.intermediate_size = config.at("intermediate_size");
    spec.vocab_size = config.at("vocab_size");
    spec.max_positions = config.value("max_position_embeddings", layout.max_positions);
    spec.activation = config.value("hidden_act", "silu");
    spec.norm_epsilon = config.value("rms_norm_eps", 1e-6);
    spec.tied_embeddings = config.value("tie_word_embeddings", layout.tied_embeddings);
    add_rope(spec, config, {.theta = option_or(config, "rope_theta", layout.rope_theta)});

    spec.tensor_prefix = "model.";
    spec.ignored_buffers = {".inv_freq"};
    spec.embedding.tokens = "model.embed_tokens";
    for (const std::string& layer : layer_prefixes("model.layers", spec.num_layers))
        spec.blocks.push_back(llama_block(spec, layout, layer));
    spec.final_norm = rms_norm("model.norm", spec.hidden_size);
    return spec;
}

void add_sliding_windows(ModelSpec& spec, const Json& config, int window,
                         const std::function<bool(int layer)>& slides) {
    const Json types = config.value("layer_types", Json());
    for (int layer = 0; layer < std::ssize(spec.blocks); ++layer) {
        const Json type =
            types.is_null() ? Json(slides(layer) ? "sliding_attention" : "full_attention") : types.at(layer);
        if (type == Json("sliding_attention")) {
            spec.blocks[layer].attention.sliding_window = window;
        } else if (type != Json("full_attention")) {
            throw InputError("", fmt::format("The layer type {} is not supported.", type.dump()),
                             "Choose another model.");
        }
    }
}

int sliding_window_or(const Json& config, int default_window) {
    return config.contains("sliding_window") ? option_or(config, "sliding_window", 0) : default_window;
}

void add_upper_sliding_windows(ModelSpec& spec, const Json& config) {
    const int window = option_or(config, "use_sliding_window", false) ? sliding_window_or(config, 4096) : 0;
    const int first = option_or(config, "max_window_layers", 28);
    add_sliding_windows(spec, config, window, [&](int layer) { return layer >= first; });
}

}  // namespace reins::families
