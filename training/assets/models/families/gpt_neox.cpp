// GPT-NeoX and Pythia: query, key and value fused per head, partial RoPE, and usually a parallel residual.
#include "assets/models/families/families.h"
#include "assets/models/families/modules.h"
#include "assets/models/families/rope.h"

namespace reins::families {
namespace {

ModelSpec read_gpt_neox(const Json& config) {
    const int hidden = config.value("hidden_size", 6144);
    ModelSpec spec;
    spec.num_layers = config.value("num_hidden_layers", 44);
    spec.hidden_size = hidden;
    spec.num_heads = config.value("num_attention_heads", 64);
    spec.intermediate_size = config.value("intermediate_size", 24576);
    spec.vocab_size = config.value("vocab_size", 50432);
    spec.max_positions = config.value("max_position_embeddings", 2048);
    spec.activation = config.value("hidden_act", "gelu");
    spec.norm_epsilon = config.value("layer_norm_eps", 1e-5);
    spec.tied_embeddings = config.value("tie_word_embeddings", false);
    spec.needs_float32 = true;  // in bfloat16, Pythia's log-probabilities are off by up to 1
    use_multi_head_attention(spec);
    require_option(config, "head_dim", spec.head_dim);
    // transformers ignores a top-level rope_theta or partial_rotary_factor in this family.
    add_rope(spec, config,
             {.theta = option_or(config, "rotary_emb_base", 10000.0),
              .partial_rotary_factor = option_or(config, "rotary_pct", 0.25)});

    spec.tensor_prefix = "gpt_neox.";
    spec.ignored_buffers = {".attention.bias", ".masked_bias", ".inv_freq"};
    spec.embedding.tokens = "gpt_neox.embed_in";
    const bool is_parallel = config.value("use_parallel_residual", true);
    const bool has_bias = config.value("attention_bias", true);
    for (const std::string& layer : layer_prefixes("gpt_neox.layers", spec.num_layers)) {
        const ModuleShape fused =
            linear(layer + "attention.query_key_value", hidden, 3 * int64_t{hidden}, has_bias);
        spec.blocks.push_back(
            {.residual = is_parallel ? Residual::Parallel : Residual::PreNorm,
             .attention_norm = layer_norm(layer + "input_layernorm", hidden),
             .attention = {.query_key_value = {fused},
                           .qkv_layout = QkvLayout::PerHead,
                           .output = linear(layer + "attention.dense", hidden, hidden, has_bias),
                           .uses_rope = true},
             .mlp_norm = layer_norm(layer + "post_attention_layernorm", hidden),
             .mlp = {.up = {linear(layer + "mlp.dense_h_to_4h", hidden, spec.intermediate_size)},
                     .down = linear(layer + "mlp.dense_4h_to_h", spec.intermediate_size, hidden)}});
    }
    spec.final_norm = layer_norm("gpt_neox.final_layer_norm", hidden);
    spec.lm_head.stored_as = "embed_out";
    spec.lm_head.is_centred = true;
    return spec;
}

}  // namespace

ModelFamily gpt_neox() {
    return {.class_prefix = "GPTNeoX",
            .policy_suffix = "ForCausalLM",
            .aliases = {"gpt-neox", "pythia"},
            .lora_targets = {"query_key_value"},
            .read = read_gpt_neox};
}

}  // namespace reins::families
