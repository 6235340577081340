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
    const int64_t base_bytes = config.policy.nf4 ? base_matrices * 9 / 16 : base_matrices * matrix;
    int64_t weights =
        base_bytes + trained_matrices * matrix +
        (policy.embedding_parameters() + trained_embeddings + needs.reward_adapter_parameters) * float32;
    if (matrix != float32)
        weights += (trained_embeddings > 0 ? 2 : 1) * matrix * policy.vocabulary * policy.width +
                   trained_matrices * float32;
    for (const auto& [folder, model] : needs.reward_models) {
        weights += (model.layers * model.layer_parameters() + model.embedding_parameters()) * float32;
    }
    // Two moments and the summed gradient.
    const int64_t trained = (trained_matrices + trained_embeddings) * float32;
    const Sharding sharding = config.devices.sharding;
    int64_t optimizer = sharding == Sharding::None ? 3 * trained : 3 * trained / ranks;
    if (sharding == Sharding::Optimizer) {
        // The gradient of a rank's own passes is whole, and the masters are pieces.
        optimizer += trained + trained / ranks - (matrix != float32 ? trained_matrices * float32 : 0);
    }
    // A block's or an embedding's gradient, before it is added up.
    int64_t in_passing =
        std::max(adapts ? 0 : policy.layer_parameters() * matrix, 2 * trained_embeddings * float32);
    int64_t gathered_policy = 0;
    if (sharding == Sharding::Full) {
        weights /= ranks;
        in_passing = 2 * in_passing + 2 * policy.layer_parameters() * matrix +
                     policy.embedding_parameters() * (float32 + matrix);
        if (!config.devices.gathers_by_layer) gathered_policy = base_bytes;
    }

    const GenerationConfig& generation = config.generation;
    const int64_t response = std::max(generation.longest_response(0), generation.longest_response(1));
    const int64_t length = needs.longest_prompt + generation.passes() * response;
    const int64_t pass_samples =
        std::min<int64_t>(per_rank(config.batch.mini),
                          config.batch.micro.value_or(std::max<int64_t>(1, kAutoPassTokens / length)));
    const int64_t inner_tensors = policy.rope_frequencies.empty() ? 2 : 4;
    const int64_t in_a_block =
        policy.width * (2 * float32 + 10 * matrix) + inner_tensors * matrix * policy.inner_width;
    const int64_t activations = pass_samples * length *
                                (config.policy.gradient_checkpointing || sharding == Sharding::Full
                                     ? top_layers * policy.width * float32 + in_a_block
                                     : top_layers * in_a_block);

    const int64_t rows =
        std::min<int64_t>(per_rank(int64_t{config.batch.prompts} * config.batch.samples_per_prompt),
                          config.batch.micro.value_or(kAutoGenerationRows));
    const int64_t cache =
        rows * length * policy.layers * 2 * policy.key_value_heads * policy.head_width * matrix;
    const int64_t logits = std::min(rows * response * policy.vocabulary, kChunkLogits) * 3 * float32;

    constexpr int64_t libraries = 400'000'000;
    return libraries + weights + optimizer + in_passing + std::max(activations, cache + gathered_policy) +
           logits;
}

}  // namespace reins
