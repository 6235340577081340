// The layout that Llama's relatives share: RMSNorm, RoPE, grouped-query attention and a gated MLP.
#pragma once

#include <functional>
#include <optional>

#include "assets/models/model_spec.h"
#include "base/json/json.h"

namespace reins::families {

struct LlamaLayout {
    // The config class's defaults, for keys that config.json lacks.
    int max_positions = 0;
    std::optional<int> num_kv_heads;  // empty for num_attention_heads
    std::optional<int> head_dim;      // empty for hidden_size / num_attention_heads
    double rope_theta = 10000;
    bool tied_embeddings = false;

    bool query_key_value_bias = false;
    bool attention_output_bias = false;
    bool mlp_bias = false;
    bool query_key_norms = false;
};

ModelSpec read_llama_layout(const Json& config, const LlamaLayout& layout);

// Gives `window` to the layers that layer_types marks as sliding. Without that key, `slides` decides by the
// layer's index.
void add_sliding_windows(ModelSpec& spec, const Json& config, int window,
                         const std::function<bool(int layer)>& slides);

// sliding_window, where null means none.
int sliding_window_or(const Json& config, int default_window);

// The rule of Qwen2 and Qwen3: with use_sliding_window, the layers from max_window_layers on have a window.
void add_upper_sliding_windows(ModelSpec& spec, const Json& config);

}  // namespace reins::families
