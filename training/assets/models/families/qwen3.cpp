// Qwen3: Llama's layout with a norm on each query head and key head.
#include "assets/models/families/config_options.h"
#include "assets/models/families/families.h"
#include "assets/models/families/llama_layout.h"

namespace reins::families {
namespace {

ModelSpec read_qwen3(const Json& config) {
    const bool attention_bias = option_or(config, "attention_bias", false);
    ModelSpec spec = read_llama_layout(config, {.max_positions = 32768,
                                                .num_kv_heads = 32,
                                                .head_dim = 128,
                                                .query_key_value_bias = attention_bias,
                                                .attention_output_bias = attention_bias,
                                                .query_key_norms = true});
    add_upper_sliding_windows(spec, config);
    return spec;
}

}  // namespace

ModelFamily qwen3() {
    return {.class_prefix = "Qwen3",
            .policy_suffix = "ForCausalLM",
            .lora_targets = {"q_proj", "v_proj"},
            .read = read_qwen3};
}

}  // namespace reins::families
