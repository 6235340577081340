// Llama, Mistral, Qwen2 and Qwen3: RoPE, grouped-query attention, and a gated MLP.
#include <ATen/ATen.h>

#include "engine/models/families.h"
#include "engine/models/layers.h"

namespace reins {
namespace {

Unit llama_block(const ModelInfo& info, WeightLoader& weights, int layer) {
    const std::string name = "model.layers." + std::to_string(layer);
    const int64_t hidden_size = info.hidden_size;
    const int64_t head_dim = info.head_dim;
    const int64_t q_size = info.num_heads * head_dim;
    const int64_t kv_size = info.num_kv_heads * head_dim;
    const auto head_norm = [&](const char* module) -> std::optional<RmsNorm> {
        if (!info.query_key_norms) return std::nullopt;
        return RmsNorm(weights, name + module, head_dim, info.norm_epsilon);
    };
    const RmsNorm attention_norm(weights, name + ".input_layernorm", hidden_size, info.norm_epsilon);
    const Linear query_key_value(weights,
                                 {{name + ".self_attn.q_proj", hidden_size, q_size},
                                  {name + ".self_attn.k_proj", hidden_size, kv_size},
                                  {name + ".self_attn.v_proj", hidden_size, kv_size}},
                                 info.query_key_value_bias);
    const auto query_norm = head_norm(".self_attn.q_norm");
    const auto key_norm = head_norm(".self_attn.k_norm");
    const Linear attention_out(weights, name + ".self_attn.o_proj", q_size, hidden_size,
                               info.attention_out_bias);
    const RmsNorm mlp_norm(weights, name + ".post_attention_layernorm", hidden_size, info.norm_epsilon);
    const Linear gate_up(weights,
                         {{name + ".mlp.gate_proj", hidden_size, info.intermediate_size},
                          {name + ".mlp.up_proj", hidden_size, info.intermediate_size}},
                         info.mlp_bias);
    const Linear down(weights, name + ".mlp.down_proj", info.intermediate_size, hidden_size, info.mlp_bias);
    const Activation activation = parse_activation(info.activation);
    const at::ScalarType dtype = weights.placement().compute_dtype;
    const Backend* backend = &weights.placement().backend();

    return {[=, window = info.sliding_windows.at(layer), num_heads = info.num_heads,
             num_kv_heads = info.num_kv_heads](const at::Tensor& input, const ForwardBatch& batch) {
                Qkv qkv = split_heads(query_key_value(attention_norm(input, dtype)), num_heads, num_kv_heads);
                if (query_norm) qkv.query = (*query_norm)(qkv.query);
                if (key_norm) qkv.key = (*key_norm)(qkv.key);
                const at::Tensor attended = batch.attention->attend(layer, qkv, batch.rotary, window);
                const auto [hidden, normed] =
                    mlp_norm.of_sum(input, attention_out(attended.flatten(1)), dtype);
                return hidden + down(backend->activate(activation, gate_up(normed), /*is_gated=*/true));
            },
            weights.take_loaded()};
}

}  // namespace

void build_llama(Model& model, WeightLoader& weights, TrainedParts trained) {
    const ModelInfo& info = model.info;
    weights.allow_prefix("model.");
    const at::Tensor frequencies = at::tensor(info.rope_frequencies);
    model.rope_frequencies = at::cat({-frequencies, frequencies}).to(model.placement.device);

    weights.set_trained(trained.embeddings);
    const Embedding token_embedding(weights, "model.embed_tokens", info.vocab_size, info.hidden_size);
    model.units.push_back({[=](const at::Tensor& /*hidden*/, const ForwardBatch& batch) {
                               return token_embedding(batch.tokens);
                           },
                           weights.take_loaded()});

    for (int layer = 0; layer < info.num_layers; ++layer) {
        weights.set_trained(layer >= info.num_layers - trained.top_layers);
        model.units.push_back(llama_block(info, weights, layer));
    }

    weights.set_trained(trained.top_layers > 0);
    const RmsNorm final_norm(weights, "model.norm", info.hidden_size, info.norm_epsilon);
    model.units.push_back(
        {[=](const at::Tensor& hidden, const ForwardBatch& /*batch*/) { return final_norm(hidden); },
         weights.take_loaded()});

    if (info.role == ModelRole::Policy) weights.set_trained(trained.embeddings);
    add_decoder_head(model, weights, "model.embed_tokens", OutputHead::Centre::No);
}

}  // namespace reins
