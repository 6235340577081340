// Short constructors for the modules that a family's file lists.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "assets/models/families/config_options.h"
#include "assets/models/model_spec.h"

namespace reins::families {

inline ModuleShape linear(std::string name, int64_t in, int64_t out, bool has_bias = true) {
    return {std::move(name), ModuleShape::Kind::Linear, out, in, has_bias};
}

inline ModuleShape conv1d(std::string name, int64_t in, int64_t out) {
    return {std::move(name), ModuleShape::Kind::Linear, out, in, true, MatrixLayout::InOut};
}

inline ModuleShape embedding(std::string name, int64_t rows, int64_t hidden_size) {
    return {std::move(name), ModuleShape::Kind::Embedding, rows, hidden_size};
}

inline ModuleShape layer_norm(std::string name, int64_t size) {
    return {std::move(name), ModuleShape::Kind::LayerNorm, size, 0, true};
}

inline ModuleShape rms_norm(std::string name, int64_t size) {
    return {std::move(name), ModuleShape::Kind::RmsNorm, size};
}

// "LIST.0.", "LIST.1." and so on.
inline std::vector<std::string> layer_prefixes(const std::string& list, int num_layers) {
    std::vector<std::string> prefixes(std::clamp(num_layers, 0, kMaxConfigCount));
    for (size_t layer = 0; layer < prefixes.size(); ++layer)
        prefixes[layer] = fmt::format("{}.{}.", list, layer);
    return prefixes;
}

// For a family whose heads split the hidden size evenly, without grouped-query attention.
inline void use_multi_head_attention(ModelSpec& spec) {
    spec.num_kv_heads = spec.num_heads;
    spec.head_dim = spec.hidden_size / std::max(1, spec.num_heads);
}

}  // namespace reins::families
