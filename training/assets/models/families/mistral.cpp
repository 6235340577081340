// Mistral: Llama's layout with a sliding window in every layer.
#include "assets/models/families/families.h"
#include "assets/models/families/llama_layout.h"

namespace reins::families {
namespace {

ModelSpec read_mistral(const Json& config) {
    ModelSpec spec = read_llama_layout(config, {.max_positions = 131072, .num_kv_heads = 8});
    add_sliding_windows(spec, config, sliding_window_or(config, 4096), [](int /*layer*/) { return true; });
    return spec;
}

}  // namespace

ModelFamily mistral() {
    return {.class_prefix = "Mistral",
            .policy_suffix = "ForCausalLM",
            .lora_targets = {"q_proj", "v_proj"},
            .read = read_mistral};
}

}  // namespace reins::families
