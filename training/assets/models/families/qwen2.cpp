// Qwen2: Llama's layout with biases on query, key and value.
#include "assets/models/families/families.h"
#include "assets/models/families/llama_layout.h"

namespace reins::families {
namespace {

ModelSpec read_qwen2(const Json& config) {
    ModelSpec spec =
        read_llama_layout(config, {.max_positions = 32768, .num_kv_heads = 32, .query_key_value_bias = true});
    add_upper_sliding_windows(spec, config);
    return spec;
}

}  // namespace

ModelFamily qwen2() {
    return {.class_prefix = "Qwen2",
            .policy_suffix = "ForCausalLM",
            .lora_targets = {"q_proj", "v_proj"},
            .read = read_qwen2};
}

}  // namespace reins::families
