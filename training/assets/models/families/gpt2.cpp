// GPT-2: learned positions, pre-norm blocks of Conv1D layers, and a head that is usually tied.
#include "assets/models/families/families.h"
#include "assets/models/families/modules.h"

namespace reins::families {
namespace {

ModelSpec read_gpt2(const Json& config) {
    require_option(config, "scale_attn_weights", true);
    require_option(config, "scale_attn_by_inverse_layer_idx", false);
    require_option(config, "add_cross_attention", false);
    const int hidden = config.value("hidden_size", config.value("n_embd", 768));
    ModelSpec spec;
    spec.num_layers = config.value("num_hidden_layers", config.value("n_layer", 12));
    spec.hidden_size = hidden;
    spec.num_heads = config.value("num_attention_heads", config.value("n_head", 12));
    spec.intermediate_size = option_or(config, "n_inner", 4 * hidden);
    spec.vocab_size = config.value("vocab_size", 50257);
    spec.max_positions = config.value("max_position_embeddings", config.value("n_positions", 1024));
    spec.activation = config.value("activation_function", "gelu_new");
    spec.norm_epsilon = config.value("layer_norm_epsilon", 1e-5);
    spec.tied_embeddings = config.value("tie_word_embeddings", true);
    use_multi_head_attention(spec);

    spec.tensor_prefix = "transformer.";
    spec.ignored_buffers = {".attn.bias", ".masked_bias"};
    spec.embedding.tokens = "transformer.wte";
    spec.embedding.positions = embedding("transformer.wpe", spec.max_positions, hidden);
    for (const std::string& layer : layer_prefixes("transformer.h", spec.num_layers)) {
        spec.blocks.push_back(
            {.attention_norm = layer_norm(layer + "ln_1", hidden),
             .attention = {.query_key_value = {conv1d(layer + "attn.c_attn", hidden, 3 * int64_t{hidden})},
                           .output = conv1d(layer + "attn.c_proj", hidden, hidden)},
             .mlp_norm = layer_norm(layer + "ln_2", hidden),
             .mlp = {.up = {conv1d(layer + "mlp.c_fc", hidden, spec.intermediate_size)},
                     .down = conv1d(layer + "mlp.c_proj", spec.intermediate_size, hidden)}});
    }
    spec.final_norm = layer_norm("transformer.ln_f", hidden);
    spec.lm_head.is_centred = true;
    return spec;
}

}  // namespace

ModelFamily gpt2() {
    return {.class_prefix = "GPT2",
            .policy_suffix = "LMHeadModel",
            .aliases = {"dialogpt", "builtin:"},
            .lora_targets = {"c_attn"},
            .read = read_gpt2};
}

}  // namespace reins::families
