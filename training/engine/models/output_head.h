// The language-model head (lm_head). It works in chunks, so a batch's logits are never all in memory.
#pragma once

#include "engine/models/weights.h"

namespace reins {

struct TokenScores {
    at::Tensor logprobs;  // [tokens]
    at::Tensor entropy;   // [tokens]; computed only when gradients are disabled
};

class OutputHead {
public:
    // GPT-2's logits share an offset of about -100, where bfloat16 has a resolution of 0.5. Subtracting a
    // mean row from the weight removes the offset, and changes neither the softmax nor its gradient.
    enum class Centre { Yes, No };

    // `weight` is [vocab_size, hidden_size], float32 if trained, and may be tied to the input embedding. By
    // default a chunk holds the device's chunk_logits().
    OutputHead(std::shared_ptr<Parameter> weight, const Placement& placement, Centre centre = Centre::Yes,
               std::optional<int64_t> chunk_rows = std::nullopt);

    // [rows, hidden_size] to float32 [rows, vocab_size], without gradients.
    at::Tensor logits(const at::Tensor& hidden) const;
    // `hidden` is [tokens, hidden_size] and `targets` is [tokens].
    TokenScores score(const at::Tensor& hidden, const at::Tensor& targets, double temperature) const;

    // Call this after the weights change, to drop the cached matrix.
    void refresh();
    // The weight, centred if requested, in the compute dtype. Built on first use, and cached in the
    // Parameter.
    const at::Tensor& matrix() const;

private:
    const Backend* backend_;
    std::shared_ptr<Parameter> weight_;
    at::ScalarType compute_dtype_;
    int64_t chunk_rows_;
    Centre centre_;
};

}  // namespace reins
