#include "preflight/memory.h"

#include <algorithm>

namespace reins {

int64_t estimate_rank_memory(const Config& config, const Layout& layout, const ModelInfo& policy,
                             const std::vector<ModelInfo>& reward_models, int longest_prompt) {
    constexpr int64_t float32 = 4;
    const int64_t matrix = layout.precision == "bfloat16" ? 2 : float32;
    const int64_t ranks = std::max<int64_t>(1, std::ssize(layout.devices));
    const auto per_rank = [&](int64_t samples) { return (samples + ranks - 1) / ranks; };

    // The policy, and the reference's own copy of what is trained. A bfloat16 head has a working copy in
    // each.
    const int64_t trained_layers =
        std::min(config.policy.trainable_layers.value_or(policy.layers), policy.layers);
    const int64_t trained_matrices = trained_layers * policy.layer_parameters();
    const int64_t trained_embeddings = config.policy.trainable_layers ? 0 : policy.embedding_parameters();
    int64_t weights = (policy.layers * policy.layer_parameters() + trained_matrices) * matrix +
                      (policy.embedding_parameters() + trained_embeddings) * float32;
    if (matrix != float32) weights += 2 * policy.embedding_parameters() * matrix + trained_matrices * float32;
    for (const ModelInfo& model : reward_models) {
        weights += (model.layers * model.layer_parameters() + model.embedding_parameters()) * float32;
    }
    // Two moments, the summed gradient and one pass's gradient.
    const int64_t optimizer = (trained_matrices + trained_embeddings) * 4 * float32;

    const int64_t response = config.generation.max_new_tokens;
    const int64_t length = longest_prompt + response;
    const int64_t pass_samples =
        std::min<int64_t>(per_rank(config.batch.mini),
                          config.batch.micro.value_or(std::max<int64_t>(1, kAutoPassTokens / length)));
    const int64_t activations =
        pass_samples * length * trained_layers *
        (policy.width * (2 * float32 + 10 * matrix) + 2 * matrix * policy.inner_width);

    const int64_t rows =
        std::min<int64_t>(per_rank(int64_t{config.batch.prompts} * config.batch.samples_per_prompt),
                          config.batch.micro.value_or(kAutoGenerationRows));
    const int64_t cache = rows * length * policy.layers * 2 * policy.width * matrix;
    const int64_t logits = std::min(rows * response * policy.vocabulary, kChunkLogits) * 3 * float32;

    constexpr int64_t libraries = 400'000'000;
    return libraries + weights + optimizer + std::max(activations, cache) + logits;
}

}  // namespace reins
