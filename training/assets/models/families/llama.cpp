// Llama, with optional biases.
#include "assets/models/families/config_options.h"
#include "assets/models/families/families.h"
#include "assets/models/families/llama_layout.h"

namespace reins::families {
namespace {

ModelSpec read_llama(const Json& config) {
    const bool attention_bias = option_or(config, "attention_bias", false);
    return read_llama_layout(config, {.max_positions = 2048,
                                      .query_key_value_bias = attention_bias,
                                      .attention_output_bias = attention_bias,
                                      .mlp_bias = option_or(config, "mlp_bias", false)});
}

}  // namespace

ModelFamily llama() {
    return {.class_prefix = "Llama",
            .policy_suffix = "ForCausalLM",
            .lora_targets = {"q_proj", "v_proj"},
            .read = read_llama};
}

}  // namespace reins::families
