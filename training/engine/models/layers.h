// The layers that all model families share. Matmuls run in the compute dtype; the residual stream and the
// norms stay in float32.
#pragma once

#include "engine/models/linear.h"

namespace reins {

class Embedding {
public:
    Embedding(WeightLoader& weights, const std::string& name, int64_t num_embeddings, int64_t hidden_size);
    // [tokens] to float32 [tokens, hidden_size].
    at::Tensor operator()(const at::Tensor& indices) const;

private:
    const Backend* backend_;
    std::shared_ptr<Parameter> weight_;
};

// Splits a fused projection, [tokens, (num_heads + 2 * num_kv_heads) * head_dim], into views.
Qkv split_heads(const at::Tensor& projection, int64_t num_heads, int64_t num_kv_heads);

class LayerNorm {
public:
    LayerNorm(WeightLoader& weights, const std::string& name, int64_t hidden_size, double epsilon);
    // `input` is [tokens, hidden_size].
    at::Tensor operator()(const at::Tensor& input) const;

private:
    std::shared_ptr<Parameter> weight_;
    std::shared_ptr<Parameter> bias_;
    double epsilon_;
};

class RmsNorm {
public:
    RmsNorm(WeightLoader& weights, const std::string& name, int64_t hidden_size, double epsilon);
    // `input` is [tokens, hidden_size] or [tokens, heads, head_dim].
    at::Tensor operator()(const at::Tensor& input, at::ScalarType dtype = at::kFloat) const;
    // Normalizes residual + branch, both [tokens, hidden_size], and also returns that sum.
    NormedSum of_sum(const at::Tensor& residual, const at::Tensor& branch, at::ScalarType dtype) const;

private:
    const Backend* backend_;
    std::shared_ptr<Parameter> weight_;
    double epsilon_;
};

}  // namespace reins
