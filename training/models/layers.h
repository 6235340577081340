// The layers that all families share. Matrix products run in the matrix type; the residual stream and the
// norms stay in float32.
#pragma once

#include "models/weights.h"

namespace reins {

// Plain or NF4, with the low-rank pair that the loader's adapter has for it.
class Linear {
public:
    Linear(WeightLoader& weights, const std::string& name, int64_t in, int64_t out, bool has_bias = true,
           MatrixLayout layout = MatrixLayout::OutIn);
    // [tokens, in] to [tokens, out]
    at::Tensor operator()(const at::Tensor& input) const;

private:
    at::Tensor base_product(const at::Tensor& input) const;

    at::ScalarType type_;
    MatrixLayout layout_;
    int64_t out_;
    std::shared_ptr<Parameter> weight_;
    std::shared_ptr<Parameter> bias_;  // may be null
    std::optional<LowRank> low_rank_;
};

class Embedding {
public:
    Embedding(WeightLoader& weights, const std::string& name, int64_t rows, int64_t width);
    // [tokens] to float32 [tokens, width]
    at::Tensor operator()(const at::Tensor& indices) const;

private:
    std::shared_ptr<Parameter> weight_;
};

class LayerNorm {
public:
    LayerNorm(WeightLoader& weights, const std::string& name, int64_t width, double epsilon);
    at::Tensor operator()(const at::Tensor& input) const;

private:
    std::shared_ptr<Parameter> weight_;
    std::shared_ptr<Parameter> bias_;
    double epsilon_;
};

class RmsNorm {
public:
    RmsNorm(WeightLoader& weights, const std::string& name, int64_t width, double epsilon);
    at::Tensor operator()(const at::Tensor& input) const;

private:
    std::shared_ptr<Parameter> weight_;
    double epsilon_;
};

// By the name that config.json gives it.
using Activation = at::Tensor (*)(const at::Tensor&);
Activation activation_named(const std::string& name);

}  // namespace reins
