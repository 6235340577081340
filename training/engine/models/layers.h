// The layers that all model families share. Matmuls run in the compute dtype; the residual stream and the
// norms stay in float32.
#pragma once

#include <optional>

#include "engine/models/linear.h"

namespace reins {

class Embedding {
public:
    Embedding(WeightLoader& weights, const ModuleShape& module);
    // [tokens] to float32 [tokens, hidden_size].
    at::Tensor operator()(const at::Tensor& indices) const;

private:
    const Backend* backend_;
    std::shared_ptr<Parameter> weight_;
};

// LayerNorm or RMSNorm. RMSNorm's kernel also casts its result to `dtype`; LayerNorm returns float32.
class Norm {
public:
    Norm(WeightLoader& weights, const ModuleShape& module, double epsilon);
    // `input` is [tokens, hidden_size] or [tokens, heads, head_dim].
    at::Tensor operator()(const at::Tensor& input, at::ScalarType dtype = at::kFloat) const;
    // Normalizes residual + branch, both [tokens, hidden_size], and also returns that sum.
    NormedSum of_sum(const at::Tensor& residual, const at::Tensor& branch, at::ScalarType dtype) const;

private:
    const Backend* backend_;
    bool is_rms_;
    std::shared_ptr<Parameter> weight_;
    std::shared_ptr<Parameter> bias_;  // only for LayerNorm
    double epsilon_;
};

std::optional<Norm> load_optional_norm(WeightLoader& weights, const std::optional<ModuleShape>& module,
                                       double epsilon);

}  // namespace reins
