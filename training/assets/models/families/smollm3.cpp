// SmolLM3: Llama's layout, where some layers have no positional encoding (NoPE) and may have a window.
#include "assets/models/families/config_options.h"
#include "assets/models/families/families.h"
#include "assets/models/families/llama_layout.h"

namespace reins::families {
namespace {

ModelSpec read_smollm3(const Json& config) {
    const bool attention_bias = option_or(config, "attention_bias", false);
    ModelSpec spec = read_llama_layout(config, {.max_positions = 32768,
                                                .num_kv_heads = 4,
                                                .rope_theta = 2e6,
                                                .tied_embeddings = true,
                                                .query_key_value_bias = attention_bias,
                                                .attention_output_bias = attention_bias,
                                                .mlp_bias = option_or(config, "mlp_bias", false)});
    // Despite its name, no_rope_layers has 1 for a layer with RoPE.
    const Json has_rope = config.value("no_rope_layers", Json());
    const int interval = option_or(config, "no_rope_layer_interval", 4);
    if (has_rope.is_null() && interval == 0) refuse_option("no_rope_layer_interval", interval);
    for (int layer = 0; layer < std::ssize(spec.blocks); ++layer) {
        spec.blocks[layer].attention.uses_rope =
            (has_rope.is_null() ? (layer + 1) % interval : has_rope.at(layer).get<int>()) != 0;
    }
    const bool slides = option_or(config, "use_sliding_window", false);
    add_sliding_windows(spec, config, sliding_window_or(config, 0),
                        [&](int layer) { return slides && !spec.blocks[layer].attention.uses_rope; });
    return spec;
}

}  // namespace

ModelFamily smollm3() {
    return {.class_prefix = "SmolLM3",
            .policy_suffix = "ForCausalLM",
            .lora_targets = {"q_proj", "v_proj"},
            .read = read_smollm3};
}

}  // namespace reins::families
