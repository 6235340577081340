#include "preflight/memory.h"

#include <algorithm>

namespace reins {
namespace {

constexpr int64_t kFloatBytes = 4;

// In bytes, before any sharding.
struct TrainedModel {
    int64_t blocks = 0;      // its matrices, frozen or not
    int64_t frozen = 0;      // what another model on the same base need not hold again
    int64_t own = 0;         // the trained tensors, with their float32 masters
    int64_t reference = 0;   // the first values of those, for a reference
    int64_t trained = 0;     // in float32
    int64_t masters = 0;     // of `own`
    int64_t in_passing = 0;  // a block's or an embedding's gradient, before it is added up
};

class MemoryEstimate {
public:
    MemoryEstimate(const Config& config, const Layout& layout, const ModelInfo& policy,
                   const MemoryNeeds& needs)
        : config_(config),
          policy_(policy),
          needs_(needs),
          matrix_(layout.precision == "bfloat16" ? 2 : kFloatBytes),
          ranks_(std::max<int64_t>(1, std::ssize(layout.devices))),
          offloads_(config.devices.offload && layout.type == "cuda"),
          offline_(is_offline(config.algorithm.name)),
          shards_(config.devices.sharding == Sharding::Full) {}

    int64_t peak() const {
        const TrainedModel policy = trained_model(policy_, needs_.adapter_parameters);
        const TrainedModel critic =
            needs_.critic ? trained_model(*needs_.critic, needs_.critic_adapter_parameters) : TrainedModel();
        const bool has_reference = !offline_ || config_.algorithm.name == "dpo";
        const int64_t reference = held(has_reference ? policy.reference : 0);
        const int64_t rewards = held(reward_bytes());
        const int64_t weights =
            held(policy.frozen + policy.own + critic.own + (needs_.critic_shares_base ? 0 : critic.frozen)) +
            (offloads_ ? 0 : reference + rewards);

        int64_t in_passing = std::max(policy.in_passing, critic.in_passing);
        if (shards_) {
            const int64_t in_transit = config_.policy.trains_adapter() ? 0 : kFloatBytes;
            in_passing = 2 * in_passing + policy_.layer_parameters() * (2 * matrix_ + in_transit) +
                         policy_.embedding_parameters() * (kFloatBytes + matrix_);
        }
        const int64_t update = activations(policy_) + (needs_.critic ? activations(*needs_.critic) : 0);
        const int64_t gathered = shards_ && !config_.devices.gathers_by_layer ? policy.blocks : 0;
        const int64_t generation = cache() > 0 ? cache() + gathered : 0;
        const int64_t visiting = offloads_ ? std::max(reference, rewards) : 0;

        constexpr int64_t libraries = 400'000'000;
        return libraries + weights + optimizer(policy) + optimizer(critic) + in_passing +
               std::max({update, generation, visiting}) + logits();
    }

private:
    int64_t per_rank(int64_t samples) const { return (samples + ranks_ - 1) / ranks_; }
    int64_t held(int64_t weights) const { return shards_ ? weights / ranks_ : weights; }
    int64_t top_layers(const ModelInfo& model) const {
        return std::min(config_.policy.trainable_layers.value_or(model.layers), model.layers);
    }

    TrainedModel trained_model(const ModelInfo& model, int64_t adapter_parameters) const {
        const bool adapts = config_.policy.trains_adapter();
        const int64_t all_matrices = model.layers * model.layer_parameters();
        const int64_t matrices = adapts ? adapter_parameters : top_layers(model) * model.layer_parameters();
        const int64_t embeddings =
            adapts || config_.policy.trainable_layers ? 0 : model.embedding_parameters();
        const bool is_narrow = matrix_ != kFloatBytes;
        // A bfloat16 output head has a working copy.
        const int64_t head =
            is_narrow && model.role == ModelRole::Policy ? matrix_ * model.vocabulary * model.width : 0;
        const int64_t values = matrices * matrix_ + embeddings * kFloatBytes + (embeddings > 0 ? head : 0);

        TrainedModel bytes{.blocks = config_.policy.nf4 ? all_matrices * 9 / 16 : all_matrices * matrix_};
        bytes.reference = adapts ? 0 : values;
        bytes.frozen = bytes.blocks + model.embedding_parameters() * kFloatBytes + head - bytes.reference;
        bytes.masters = is_narrow ? matrices * kFloatBytes : 0;
        bytes.own = values + bytes.masters;
        bytes.trained = (matrices + embeddings) * kFloatBytes;
        bytes.in_passing =
            std::max(adapts ? 0 : model.layer_parameters() * matrix_, 2 * embeddings * kFloatBytes);
        return bytes;
    }

    int64_t reward_bytes() const {
        int64_t parameters = needs_.reward_adapter_parameters;
        for (const auto& [folder, model] : needs_.reward_models)
            parameters += model.layers * model.layer_parameters() + model.embedding_parameters();
        return parameters * kFloatBytes;
    }

    // Two moments and the summed gradient.
    int64_t optimizer(const TrainedModel& model) const {
        if (config_.devices.sharding == Sharding::None) return 3 * model.trained;
        const int64_t pieces = 3 * model.trained / ranks_;
        // Else the gradient of a rank's own passes is whole, and the masters are pieces.
        return shards_ ? pieces : pieces + model.trained + model.trained / ranks_ - model.masters;
    }

    int64_t response() const {
        return std::max(config_.generation.longest_response(0), config_.generation.longest_response(1));
    }
    int64_t generated_length() const {
        return needs_.longest_prompt + config_.generation.passes() * response();
    }

    int64_t pass_tokens() const {
        const int64_t sample = offline_ ? std::max(1, needs_.longest_prompt) *
                                              int64_t{config_.algorithm.learns_from_pairs() ? 2 : 1}
                                        : generated_length();
        return sample * std::min<int64_t>(
                            per_rank(config_.batch.mini),
                            config_.batch.micro.value_or(std::max<int64_t>(1, kAutoPassTokens / sample)));
    }

    int64_t activations(const ModelInfo& model) const {
        const int64_t inner_tensors = model.rope_frequencies.empty() ? 2 : 4;
        const int64_t in_a_block =
            model.width * (2 * kFloatBytes + 10 * matrix_) + inner_tensors * matrix_ * model.inner_width;
        return pass_tokens() * (config_.policy.gradient_checkpointing || shards_
                                    ? top_layers(model) * model.width * kFloatBytes + in_a_block
                                    : top_layers(model) * in_a_block);
    }

    // At once, on a rank. An offline run generates only to evaluate.
    int64_t generated_rows() const {
        if (config_.algorithm.trains_reward_model() || (offline_ && !config_.evaluates())) return 0;
        return at_once(offline_ ? int64_t{config_.eval_generations} * config_.eval_samples_per_prompt
                                : int64_t{config_.batch.prompts} * config_.batch.samples_per_prompt);
    }
    int64_t at_once(int64_t samples) const {
        return std::min<int64_t>(per_rank(samples), config_.batch.micro.value_or(kAutoGenerationRows));
    }

    int64_t cache() const {
        int64_t tokens = generated_rows() * generated_length();
        for (const MemoryNeeds::Generation& set : needs_.scored_sets)
            tokens = std::max(tokens, at_once(set.samples) * set.tokens);
        return tokens * policy_.layers * 2 * policy_.key_value_heads * policy_.head_width * matrix_;
    }

    int64_t logits() const {
        if (config_.algorithm.trains_reward_model()) return 0;
        const int64_t tokens = offline_ ? pass_tokens() : generated_rows() * response();
        return std::min(tokens * policy_.vocabulary, kChunkLogits) * 3 * kFloatBytes;
    }

    const Config& config_;
    const ModelInfo& policy_;
    const MemoryNeeds& needs_;
    int64_t matrix_;  // bytes a weight
    int64_t ranks_;
    bool offloads_;
    bool offline_;
    bool shards_;
};

}  // namespace

int64_t estimate_rank_memory(const Config& config, const Layout& layout, const ModelInfo& policy,
                             const MemoryNeeds& needs) {
    return MemoryEstimate(config, layout, policy, needs).peak();
}

}  // namespace reins
