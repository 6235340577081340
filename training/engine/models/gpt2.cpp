// GPT-2: learned positions, pre-norm blocks, and an output head that is usually tied to the embedding.
#include <ATen/ATen.h>

#include "engine/models/families.h"
#include "engine/models/layers.h"

namespace reins {
namespace {

Unit gpt2_block(const ModelInfo& info, WeightLoader& weights, int layer) {
    constexpr auto layout = MatrixLayout::InOut;
    const std::string name = "transformer.h." + std::to_string(layer);
    const int64_t hidden_size = info.hidden_size;
    const LayerNorm attention_norm(weights, name + ".ln_1", hidden_size, info.norm_epsilon);
    const Linear query_key_value(weights, name + ".attn.c_attn", hidden_size, 3 * hidden_size, true, layout);
    const Linear attention_out(weights, name + ".attn.c_proj", hidden_size, hidden_size, true, layout);
    const LayerNorm mlp_norm(weights, name + ".ln_2", hidden_size, info.norm_epsilon);
    const Linear up(weights, name + ".mlp.c_fc", hidden_size, info.intermediate_size, true, layout);
    const Linear down(weights, name + ".mlp.c_proj", info.intermediate_size, hidden_size, true, layout);
    const Activation activation = parse_activation(info.activation);
    const Backend* backend = &weights.placement().backend();

    return {[=, num_heads = info.num_heads](const at::Tensor& input, const ForwardBatch& batch) {
                const at::Tensor attended = batch.attention->attend(
                    layer, split_heads(query_key_value(attention_norm(input)), num_heads, num_heads), {}, 0);
                const at::Tensor hidden = input + attention_out(attended.flatten(1));
                return hidden + down(backend->activate(activation, up(mlp_norm(hidden)), /*is_gated=*/false));
            },
            weights.take_loaded()};
}

}  // namespace

void build_gpt2(Model& model, WeightLoader& weights, TrainedParts trained) {
    const ModelInfo& info = model.info;
    weights.allow_prefix("transformer.");

    weights.set_trained(trained.embeddings);
    const Embedding token_embedding(weights, "transformer.wte", info.vocab_size, info.hidden_size);
    const Embedding position_embedding(weights, "transformer.wpe", info.max_positions, info.hidden_size);
    model.units.push_back({[=](const at::Tensor& /*hidden*/, const ForwardBatch& batch) {
                               return token_embedding(batch.tokens) + position_embedding(batch.positions);
                           },
                           weights.take_loaded()});

    for (int layer = 0; layer < info.num_layers; ++layer) {
        weights.set_trained(layer >= info.num_layers - trained.top_layers);
        model.units.push_back(gpt2_block(info, weights, layer));
    }

    weights.set_trained(trained.top_layers > 0);
    const LayerNorm final_norm(weights, "transformer.ln_f", info.hidden_size, info.norm_epsilon);
    model.units.push_back(
        {[=](const at::Tensor& hidden, const ForwardBatch& /*batch*/) { return final_norm(hidden); },
         weights.take_loaded()});

    if (info.role == ModelRole::Policy) weights.set_trained(trained.embeddings);
    add_decoder_head(model, weights, "transformer.wte", OutputHead::Centre::Yes);
}

}  // namespace reins
