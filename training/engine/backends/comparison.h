// Compares every operation of a backend with the reference, on small inputs that have a model's shapes.
#pragma once

#include "engine/backends/backend.h"

namespace reins {

struct ComparisonShapes {
    at::Device device = at::kCPU;
    at::ScalarType dtype = at::kFloat;
    int64_t hidden_size = 0;
    int64_t intermediate_size = 0;
    int64_t num_heads = 0;
    int64_t num_kv_heads = 0;
    int64_t head_dim = 0;
    int64_t vocab_size = 0;
    int64_t window = 0;  // the sliding window; 0 for none
};

struct Comparison {
    std::string name;
    // The largest relative error, |ours - reference| / |reference|, over the outputs and gradients.
    double error = 0;
    double tolerance = 0;

    bool agrees() const { return error <= tolerance; }
};

// Exceptions from the backend propagate.
std::vector<Comparison> compare_with_reference(const Backend& backend, const ComparisonShapes& shapes);

}  // namespace reins
