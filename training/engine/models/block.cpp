// Checkpoints list parameters in the order of loading, so members and locals here are declared in that order.
#include "engine/models/block.h"

#include <ATen/ATen.h>

#include <optional>

#include "engine/models/layers.h"
#include "engine/models/qkv_splitter.h"

namespace reins {
namespace {

class SelfAttention {
public:
    SelfAttention(WeightLoader& weights, const ModelSpec& model, const AttentionSpec& spec, int layer)
        : query_key_value_(weights, spec.query_key_value),
          split_(model, spec, weights.placement().device),
          query_norm_(load_optional_norm(weights, spec.query_norm, model.norm_epsilon)),
          key_norm_(load_optional_norm(weights, spec.key_norm, model.norm_epsilon)),
          output_(weights, {spec.output}),
          layer_(layer),
          uses_rope_(spec.uses_rope),
          sliding_window_(spec.sliding_window) {}

    // [tokens, hidden_size] to the same shape, in the compute dtype.
    at::Tensor operator()(const at::Tensor& input, const ForwardBatch& batch) const {
        Qkv qkv = split_(query_key_value_(input));
        if (query_norm_) qkv.query = (*query_norm_)(qkv.query);
        if (key_norm_) qkv.key = (*key_norm_)(qkv.key);
        const Rotary rotary = uses_rope_ ? batch.rotary : Rotary();
        return output_(batch.attention->attend(layer_, qkv, rotary, sliding_window_).flatten(1));
    }

private:
    Linear query_key_value_;
    QkvSplitter split_;
    std::optional<Norm> query_norm_;
    std::optional<Norm> key_norm_;
    Linear output_;
    int layer_;
    bool uses_rope_;
    int sliding_window_;
};

class Mlp {
public:
    Mlp(WeightLoader& weights, const ModelSpec& model, const MlpSpec& spec)
        : backend_(&weights.placement().backend()),
          up_(weights, spec.up),
          down_(weights, {spec.down}),
          activation_(parse_activation(model.activation)),
          is_gated_(spec.is_gated) {}

    // [tokens, hidden_size] to the same shape, in the compute dtype.
    at::Tensor operator()(const at::Tensor& input) const {
        return down_(backend_->activate(activation_, up_(input), is_gated_));
    }

private:
    const Backend* backend_;
    Linear up_;
    Linear down_;
    Activation activation_;
    bool is_gated_;
};

Unit load_post_norm_block(WeightLoader& weights, const ModelSpec& spec, int layer) {
    const BlockSpec& block = spec.blocks.at(layer);
    const SelfAttention attention(weights, spec, block.attention, layer);
    const Norm attention_norm(weights, block.attention_norm, spec.norm_epsilon);
    const Mlp mlp(weights, spec, block.mlp);
    const Norm mlp_norm(weights, block.mlp_norm, spec.norm_epsilon);
    return {[=](const at::Tensor& input, const ForwardBatch& batch) {
                const at::Tensor hidden = attention_norm(input + attention(input, batch));
                return mlp_norm(hidden + mlp(hidden));
            },
            weights.take_loaded()};
}

}  // namespace

Unit load_block(WeightLoader& weights, const ModelSpec& spec, int layer) {
    const BlockSpec& block = spec.blocks.at(layer);
    if (block.residual == Residual::PostNorm) return load_post_norm_block(weights, spec, layer);
    const Norm attention_norm(weights, block.attention_norm, spec.norm_epsilon);
    const SelfAttention attention(weights, spec, block.attention, layer);
    const Norm mlp_norm(weights, block.mlp_norm, spec.norm_epsilon);
    const Mlp mlp(weights, spec, block.mlp);
    const at::ScalarType dtype = weights.placement().compute_dtype;
    if (block.residual == Residual::Parallel) {
        return {[=](const at::Tensor& input, const ForwardBatch& batch) {
                    const at::Tensor hidden = input + attention(attention_norm(input, dtype), batch);
                    return hidden + mlp(mlp_norm(input, dtype));
                },
                weights.take_loaded()};
    }
    return {[=](const at::Tensor& input, const ForwardBatch& batch) {
                const auto [hidden, normed] =
                    mlp_norm.of_sum(input, attention(attention_norm(input, dtype), batch), dtype);
                return hidden + mlp(normed);
            },
            weights.take_loaded()};
}

}  // namespace reins
