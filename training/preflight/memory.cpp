#include "preflight/memory.h"

#include <algorithm>

namespace reins {

int64_t estimate_rank_memory(const Config& config, const Layout& layout, const ModelInfo& policy,
                             const MemoryNeeds& needs) {
    constexpr int64_t float32 = 4;
    const int64_t matrix = layout.precision == "bfloat16" ? 2 : float32;
    const int64_t ranks = std::max<int64_t>(1, std::ssize(layout.devices));
    const auto per_rank = [&](int64_t samples) { return (samples + ranks - 1) / ranks; };

    // The policy, and the reference's own copy of what is trained. A bfloat16 head has a working copy in
    // each.
    const bool adapts = config.policy.trains_adapter();
    const int64_t top_layers =
        std::min(config.policy.trainable_layers.value_or(policy.layers), policy.layers);
    const int64_t trained_matrices =
        adapts ? needs.adapter_parameters : top_layers * policy.layer_parameters();
    const int64_t trained_embeddings =
        adapts || config.policy.trainable_layers ? 0 : policy.embedding_parameters();
    const int64_t base_matrices = policy.layers * policy.layer_parameters();
    int64_t weights =
        (config.policy.nf4 ? base_matrices * 9 / 16 : base_matrices * matrix) + trained_matrices * matrix +
        (policy.embedding_parameters() + trained_embeddings + needs.reward_adapter_parameters) * float32;
    if (matrix != float32)
        weights += (trained_embeddings > 0 ? 2 : 1) * matrix * policy.vocabulary * policy.width +
                   trained_matrices * float32;
    for (const auto& [folder, model] : needs.reward_models) {
        weights += (model.layers * model.layer_parameters() + model.embedding_parameters()) * float32;
    }
    // Two moments, the summed gradient and one pass's gradient.
    const int64_t optimizer = (trained_matrices + trained_embeddings) * 4 * float32;

    const GenerationConfig& generation = config.generation;
    const int64_t response = std::max(generation.longest_response(0), generation.longest_response(1));
    const int64_t length = needs.longest_prompt + generation.passes() * response;
    const int64_t pass_samples =
        std::min<int64_t>(per_rank(config.batch.mini),
                          config.batch.micro.value_or(std::max<int64_t>(1, kAutoPassTokens / length)));
    const int64_t inner_tensors = policy.rope_frequencies.empty() ? 2 : 4;
    const int64_t in_a_block =
        policy.width * (2 * float32 + 10 * matrix) + inner_tensors * matrix * policy.inner_width;
    const int64_t activations =
        pass_samples * length *
        (config.policy.gradient_checkpointing ? top_layers * policy.width * float32 + in_a_block
                                              : top_layers * in_a_block);

    const int64_t rows =
        std::min<int64_t>(per_rank(int64_t{config.batch.prompts} * config.batch.samples_per_prompt),
                          config.batch.micro.value_or(kAutoGenerationRows));
    const int64_t cache =
        rows * length * policy.layers * 2 * policy.key_value_heads * policy.head_width * matrix;
    const int64_t logits = std::min(rows * response * policy.vocabulary, kChunkLogits) * 3 * float32;

    constexpr int64_t libraries = 400'000'000;
    return libraries + weights + optimizer + std::max(activations, cache) + logits;
}

}  // namespace reins
