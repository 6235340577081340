// The attention that a model block calls: over a packed batch here, or over the KV pool in generation.
#pragma once

#include "engine/backends/backend.h"

namespace reins {

class Attention {
public:
    virtual ~Attention() = default;
    // Applies RoPE to query and key first, if `rotary` is defined. Returns [tokens, num_heads, head_dim] in
    // the value's dtype. With a sliding `window`, a token attends to that many tokens, itself included.
    virtual at::Tensor attend(int layer, const Qkv& qkv, const Rotary& rotary, int64_t window) = 0;
};

// Each token attends to its own segment and to that segment's shared prefix.
class BatchAttention : public Attention {
public:
    BatchAttention(const Backend& backend, const PackedLayout& layout, const AttentionOptions& options)
        : backend_(backend), packed_(backend.packed_attention(layout, options)) {}

    at::Tensor attend(int layer, const Qkv& qkv, const Rotary& rotary, int64_t window) override {
        const auto with_rope = [&](const at::Tensor& states) {
            return rotary ? backend_.rotate(states, rotary, qkv.value.scalar_type()) : states;
        };
        const Qkv rotated{with_rope(qkv.query), with_rope(qkv.key), qkv.value};
        observe(layer, rotated);
        return packed_->attend(rotated, window);
    }

private:
    // A hook for prefill, which writes the keys and values to the KV cache.
    virtual void observe(int /*layer*/, const Qkv& /*rotated*/) {}

    const Backend& backend_;
    std::unique_ptr<PackedAttention> packed_;
};

}  // namespace reins
