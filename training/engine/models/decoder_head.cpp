// Loads a decoder's head: lm_head for a policy, or score for a classifier.
#include <ATen/ATen.h>

#include "engine/models/families.h"

namespace reins {

void add_decoder_head(Model& model, WeightLoader& weights, const std::string& embedding,
                      OutputHead::Centre centre) {
    const ModelInfo& info = model.info;
    if (info.role == ModelRole::Policy) {
        model.output_head.emplace(
            weights.embedding_table("lm_head.weight", {info.vocab_size, info.hidden_size},
                                    info.tied_embeddings ? embedding + ".weight" : ""),
            weights.placement(), centre);
        return;
    }
    const int64_t num_labels = std::ssize(info.labels);
    const auto weight = weights.float32("score.weight", {num_labels, info.hidden_size});
    const auto bias = weights.has("score.bias") ? weights.float32("score.bias", {num_labels}) : nullptr;
    model.score_tokens = [=](const at::Tensor& hidden) {
        return at::linear(hidden, weight->value, bias ? bias->value : at::Tensor());
    };
    model.classify = [score = model.score_tokens](const at::Tensor& hidden,
                                                  const std::vector<Segment>& segments) {
        return score(last_tokens(hidden, segments));
    };
}

}  // namespace reins
