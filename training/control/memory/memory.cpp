#include "control/memory/memory.h"

#include <algorithm>
#include <cmath>

#include "control/memory/pool_demand.h"
#include "schema/ranks/backend_rules.h"

namespace reins {
namespace {

constexpr double kFloatBytes = 4;
constexpr double kNf4Bytes = 9.0 / 16;

// Measured on a tiny model: LibTorch's code and buffers, and what oneDNN adds once it multiplies bfloat16.
constexpr double kCpuRuntimeBytes = 145e6;
constexpr double kOneDnnBytes = 100e6;
// Not measured: the CUDA context with cuBLAS's workspace, and the buffers of NCCL's channels.
constexpr double kCudaContextBytes = 800e6;
constexpr double kNcclBytes = 1000e6;
// With full sharding: the block that computes, the prefetched next, and a copy that the gather goes through.
constexpr double kGatheredBlocks = 3;
// An unsharded CPU rank keeps the blocks that it frees (see trainer/heap.h), and small tensors break up their
// holes. So a phase needs its largest tensor once more, and this share of the rest.
constexpr double kHeapHoles = 0.15;
// A CPU rank's snapshot adds to its peak, and its writer takes a core from training. So it takes one only
// up to this share of what it holds anyway, as with LoRA.
constexpr double kSmallSnapshot = 1.0 / 16;

// What a phase holds for a while, in bytes.
struct Phase {
    double activations = 0;
    double logits = 0;
    double cache = 0;
    double in_passing = 0;  // weights and gradients
    double largest = 0;     // of the tensors, where one stands out

    double total() const { return activations + logits + cache + in_passing; }
};

// A model's sizes in elements.
struct Shape {
    explicit Shape(const ModelInfo& info)
        : layers(info.layers),
          width(info.width),
          inner(info.inner_width),
          queries(static_cast<double>(info.heads) * info.head_width),
          keys(static_cast<double>(info.key_value_heads) * info.head_width),
          block(static_cast<double>(info.layer_parameters())),
          table(width * info.vocabulary),
          tables(static_cast<double>(info.embedding_parameters())),
          head(info.role == ModelRole::Policy ? table : 0),
          is_gated(!info.rope_frequencies.empty()) {}

    double layers, width, inner, queries, keys, block, table, tables, head;
    bool is_gated;  // the Llama family
};

class MemoryEstimate {
public:
    MemoryEstimate(const Config& config, const Layout& layout, const Workload& work, TokenBudget budget)
        : config_(config),
          layout_(layout),
          work_(work),
          budget_(budget),
          policy_(*work.policy),
          matrix_(layout.precision == "bfloat16" ? 2 : kFloatBytes),
          ranks_(static_cast<double>(layout.devices.size())),
          on_cpu_(layout.on_cpu()),
          cuda_kernels_(!on_cpu_ && wants_cuda_backend(matrix_ == 2, layout.has_bfloat16)),
          own_kernels_(on_cpu_ ? cpu_kernels().supports(matrix_ == 2) : cuda_kernels_),
          flash_(cuda_kernels_ && matrix_ == 2 && suits_flash_attention(policy_.info.head_width)),
          pads_attention_(on_cpu_ ? !own_kernels_ : !flash_),
          offloads_(config.devices.offload && !on_cpu_),
          offline_(is_offline(config.algorithm.name)),
          adapts_(config.policy.trains_adapter()),
          shards_(config.devices.sharding == Sharding::Full) {}

    MemoryParts peak() const {
        const double held = weights();
        const double state = optimizer();
        std::vector<Phase> phases = {update(policy_, work_.adapter), scoring(), reward_scoring()};
        if (work_.critic) phases.push_back(update(*work_.critic, work_.critic_adapter));
        const double updating = peak_in(std::ranges::max(phases, {}, &Phase::total));
        double generating = 0;
        for (const Workload::Rollout& rollout : rollouts_of(config_, work_)) {
            const int64_t demand = pool_demand(config_, layout_, rollout).tokens;
            phases.push_back(generation(rollout, std::min(budget_.cache_tokens, demand)));
            generating = std::max(generating, peak_in(phases.back()));
        }
        const Phase top = std::ranges::max(phases, {}, &Phase::total);
        const double total = std::max(peak_in(top), runtime() + held + loading());

        // The phases take turns in the same room. The cache is shown whole, and the others as they add to it.
        const double cache = std::ranges::max(phases, {}, &Phase::cache).cache;
        const double logits = std::min(top.logits, top.total() - cache);
        const double activations =
            std::clamp(top.activations + top.cache - cache, 0.0, std::max(0.0, top.total() - cache - logits));
        return {whole(held),       whole(state),   whole(activations),
                whole(cache),      whole(logits),  whole(total - held - state - activations - cache - logits),
                whole(generating), whole(updating)};
    }

    int64_t peak_with_full_pool() const {
        double most = 0;
        for (const Workload::Rollout& rollout : rollouts_of(config_, work_))
            most = std::max(most, peak_in(generation(rollout, budget_.cache_tokens)));
        return whole(most);
    }

    bool saves_in_background() const {
        return !on_cpu_ || snapshot() <= kSmallSnapshot * (runtime() + weights() + optimizer());
    }

private:
    static int64_t whole(double bytes) { return static_cast<int64_t>(std::clamp(bytes, 0.0, 1e18)); }

    double runtime() const {
        return on_cpu_ ? kCpuRuntimeBytes : kCudaContextBytes + (ranks_ > 1 ? kNcclBytes : 0);
    }

    // A rank's share of the masters and the two moments.
    double snapshot() const {
        const auto elements = [](const TrainedWeights& own) { return own.matrices + own.tables; };
        const double critic = work_.critic ? elements(trained(*work_.critic, work_.critic_adapter)) : 0;
        return 3 * kFloatBytes * (elements(trained(policy_, work_.adapter)) + critic) / ranks_;
    }

    double peak_in(const Phase& phase) const {
        const double holes =
            keeps_holes() ? std::max(phase.largest, phase.logits / 2) + kHeapHoles * phase.total() : 0;
        const double kernels = on_cpu_ && !own_kernels_ && matrix_ != kFloatBytes ? kOneDnnBytes : 0;
        const double saved = on_cpu_ && saves_in_background() ? snapshot() : 0;
        return runtime() + weights() + optimizer() + saved + kernels + phase.total() + holes;
    }

    bool keeps_holes() const { return on_cpu_ && config_.devices.sharding == Sharding::None; }
    double per_rank(double samples) const { return std::ceil(samples / ranks_); }
    double piece(double bytes) const { return shards_ ? bytes / ranks_ : bytes; }
    TrainedWeights trained(const ModelSize& model, const AdapterSize& adapter) const {
        return {config_.policy, model.info, adapter};
    }

    // Bytes a weight.
    double frozen_matrix() const { return config_.policy.nf4 ? kNf4Bytes : matrix_; }
    double frozen_table(const ModelSize& model) const { return model.is_bfloat16 ? matrix_ : kFloatBytes; }

    // A bfloat16 output head works on a copy, unless it is stored so and needs no centring.
    double head_copy(const ModelSize& model, bool is_trained) const {
        const Shape shape(model.info);
        const bool serves = matrix_ == kFloatBytes || (!is_trained && model.is_bfloat16 && shape.is_gated);
        return serves ? 0 : shape.head * matrix_;
    }

    // So many of its blocks, and perhaps its tables.
    double frozen_bytes(const ModelSize& model, double layers, bool with_tables) const {
        const Shape shape(model.info);
        const double tables =
            piece(shape.tables * frozen_table(model)) + (shards_ ? 0 : head_copy(model, false));
        return piece(layers * shape.block * frozen_matrix()) + (with_tables ? tables : 0);
    }

    double trained_bytes(const ModelSize& model, const TrainedWeights& own) const {
        return piece(own.matrices * matrix_ + own.tables * kFloatBytes) +
               (own.tables > 0 && !shards_ ? head_copy(model, true) : 0);
    }

    double untrained_bytes(const ModelSize& model, const TrainedWeights& own) const {
        return frozen_bytes(model, model.info.layers - (adapts_ ? 0 : own.layers), own.tables == 0);
    }

    // It shares whatever the policy does not train.
    double reference_bytes() const {
        if (offline_ && config_.algorithm.name != "dpo") return 0;
        if (const auto& other = work_.reference) return frozen_bytes(*other, other->info.layers, true);
        const TrainedWeights own = trained(policy_, work_.adapter);
        if (adapts_) return config_.policy.adapter ? piece(own.matrices * matrix_) : 0;
        return frozen_bytes(policy_, own.layers, own.tables > 0);
    }

    double reward_bytes() const {
        double bytes = static_cast<double>(work_.reward_adapter_parameters) * kFloatBytes;
        for (const auto& [folder, model] : work_.reward_models) {
            const Shape shape(model.size.info);
            bytes += shape.layers * shape.block * (model.in_bfloat16 ? 2 : model.size.stored_bytes) +
                     shape.tables * model.size.stored_bytes;
        }
        return piece(bytes);
    }

    double weights() const {
        const TrainedWeights own = trained(policy_, work_.adapter);
        double bytes = trained_bytes(policy_, own) + untrained_bytes(policy_, own);
        if (const auto& critic = work_.critic) {
            const TrainedWeights its = trained(*critic, work_.critic_adapter);
            bytes +=
                trained_bytes(*critic, its) + (work_.critic_shares_base ? 0 : untrained_bytes(*critic, its));
        }
        return bytes + (offloads_ ? 0 : reference_bytes() + reward_bytes());
    }

    // A float32 weight is its own master, except where the master is a piece of a whole weight.
    double masters(const TrainedWeights& own) const {
        if (config_.devices.sharding == Sharding::Optimizer)
            return (own.matrices + own.tables) * kFloatBytes / ranks_;
        return matrix_ == kFloatBytes ? 0 : piece(own.matrices * kFloatBytes);
    }

    // The masters, the summed gradient and two moments. With ZeRO-1, also a rank's own whole gradient.
    double optimizer() const {
        const auto state = [&](const TrainedWeights& own) {
            const double bytes = (own.matrices + own.tables) * kFloatBytes;
            const bool is_zero1 = config_.devices.sharding == Sharding::Optimizer;
            return masters(own) + (is_zero1 ? bytes + 3 * bytes / ranks_ : piece(3 * bytes));
        };
        return state(trained(policy_, work_.adapter)) +
               (work_.critic ? state(trained(*work_.critic, work_.critic_adapter)) : 0);
    }

    // On the CPU the mapped file counts too, and each tensor is copied and converted before it is placed.
    double loading() const {
        const Shape shape(policy_.info);
        const double file = (shape.layers * shape.block + shape.tables) * policy_.stored_bytes;
        return masters(trained(policy_, work_.adapter)) + (on_cpu_ ? file : 0) +
               (shards_ ? shape.table * policy_.stored_bytes : 0);
    }

    // With full sharding, the tables and a few blocks.
    double gathered(const ModelSize& model, bool trains_tables) const {
        if (!shards_) return 0;
        const Shape shape(model.info);
        return shape.tables * (trains_tables ? kFloatBytes : frozen_table(model)) +
               head_copy(model, trains_tables) + kGatheredBlocks * shape.block * frozen_matrix();
    }

    // A block's largest matrix is unpacked for each product: by the `cuda` backend gate and up together,
    // straight to bfloat16, and else through float32.
    double unpacked(const Shape& shape) const {
        if (!config_.policy.nf4) return 0;
        return shape.width * shape.inner *
               (cuda_kernels_ ? (shape.is_gated ? 2 : 1) * matrix_ : kFloatBytes + matrix_);
    }

    double response() const {
        return offline_ ? 0 : static_cast<double>(generated_tokens(config_.generation));
    }

    // Of one forward pass.
    struct PassTokens {
        double computed = 0;  // with a shared prompt once
        double whole = 0;     // with it for every sample
        double predicted = 0;
    };

    // Where a rank has `samples` to get through, of which `together` have one prompt.
    PassTokens pass_tokens(double samples, double together) const {
        const auto of = [&](double count) {
            const double prompts = work_.rows.unlucky_sum(count, config_.batch.samples_per_prompt);
            const double groups = std::ceil(count / together) + (count < samples && together > 1 ? 0.5 : 0);
            if (!offline_) {
                const double predicted = count * response();
                return PassTokens{prompts * std::min(1.0, groups / count) + predicted, prompts + predicted,
                                  predicted};
            }
            const double learned = work_.learned_tokens / static_cast<double>(work_.rows.count());
            const double predicted = prompts * (learned > 0 ? learned / work_.rows.mean() : 1);
            return PassTokens{config_.algorithm.name == "dpo" ? (prompts + predicted) / 2 : prompts, prompts,
                              predicted};
        };
        const PassTokens all = of(std::min<double>(samples, config_.batch.micro.value_or(INT32_MAX)));
        if (config_.batch.micro) return all;
        const double most = std::max(static_cast<double>(budget_.pass_tokens),
                                     static_cast<double>(work_.rows.longest()) + response());
        const double share = std::min(1.0, most / std::max(1.0, offline_ ? all.whole : all.computed));
        return {all.computed * share, all.whole * share, all.predicted * share};
    }

    // A chunk's logits and slopes. LibTorch's operators need a copy, and a trained head keeps a chunk's
    // slopes.
    double logits(const PassTokens& tokens, bool with_slopes, bool is_trained = false) const {
        if (config_.algorithm.trains_reward_model()) return 0;
        const double all = tokens.predicted * policy_.info.vocabulary;
        const double slopes = with_slopes && matrix_ != kFloatBytes ? matrix_ : 0;
        const double copies = own_kernels_ ? 0 : with_slopes && slopes == 0 ? kFloatBytes : 2 * kFloatBytes;
        const auto chunk = static_cast<double>(chunk_logits(on_cpu_));
        const double kept = is_trained ? std::fmod(std::max(0.0, all - chunk), chunk) * matrix_ : 0;
        return std::min(all, chunk) * (kFloatBytes + slopes + copies) + kept;
    }

    // Bytes a token, while a block computes with no gradient.
    static double working_bytes(const Shape& shape, double matrix) {
        return 3 * shape.width * kFloatBytes +
               matrix * (shape.width + shape.queries + (shape.is_gated ? 3 : 2) * shape.inner);
    }

    // Bytes a token that a block keeps for the backward pass.
    double kept_bytes(const ModelSize& model, const AdapterSize& adapter, const PassTokens& tokens) const {
        const Shape shape(model.info);
        // The CPU composes an RMS norm, which then also keeps the normed values for a weight's gradient.
        const double norms =
            (2 * shape.width + (model.info.query_key_norms ? shape.queries + shape.keys : 0)) *
            (on_cpu_ && !own_kernels_ && shape.is_gated && !adapts_ ? 2 : 1);
        // LibTorch's attention pads a sample to the longest of its class, which is under twice as long.
        const double padding = std::min(4.0 / 3, (static_cast<double>(work_.rows.longest()) + response()) /
                                                     (work_.rows.mean() + response()));
        const double all_inputs = 2 * shape.width + shape.queries + shape.inner;
        const double inputs = adapts_ ? static_cast<double>(adapter.input_width) : all_inputs;
        // Flash attention keeps its output, which is among the inputs where every projection is trained.
        const double output = flash_ && inputs < all_inputs ? shape.queries : 0;
        const double attention =
            pads_attention_ ? 4 * shape.queries * padding * tokens.whole / std::max(1.0, tokens.computed)
                            : shape.queries + 2 * shape.keys + output;
        const double inner = (!shape.is_gated ? 1 : own_kernels_ ? 2 : 3) * shape.inner;
        return norms * kFloatBytes + matrix_ * (attention + inner + inputs);
    }

    // Flash attention's backward pass copies a shared prompt's keys and values for each sample, keeps their
    // gradients for every query head, and sums the queries' gradient in float32.
    double flash_scratch(const Shape& shape, const PassTokens& tokens) const {
        if (!flash_) return 0;
        return tokens.whole * (2 * shape.queries + 4 * shape.keys) * matrix_ +
               tokens.computed * shape.queries * kFloatBytes;
    }

    Phase update(const ModelSize& model, const AdapterSize& adapter) const {
        const Shape shape(model.info);
        const TrainedWeights own = trained(model, adapter);
        // A mini-batch has only some of a group's samples.
        const double drawn =
            static_cast<double>(config_.batch.mini) / static_cast<double>(config_.trained_samples());
        const PassTokens tokens =
            pass_tokens(per_rank(config_.batch.mini),
                        std::max(1.0, config_.batch.samples_per_prompt * std::min(1.0, drawn)));
        const double kept = kept_bytes(model, adapter, tokens);
        const bool recomputes = config_.policy.gradient_checkpointing || shards_;
        const double stored = recomputes ? own.layers * shape.width * kFloatBytes + kept : own.layers * kept;
        const double block_gradient = own.matrices / own.layers * (shards_ ? matrix_ + 2 * kFloatBytes : 0);
        const double beside = gathered(model, own.tables > 0) + unpacked(shape);
        // A table's gradient is dense. A tied head's waits for the embedding's, and a sharded one's stays.
        // With no sharding it goes straight into the sum, but for LibTorch's product in bfloat16.
        const bool adds_directly =
            config_.devices.sharding == Sharding::None && (own_kernels_ || matrix_ == kFloatBytes);
        const double table = own.tables > 0 && !adds_directly ? shape.table * kFloatBytes : 0;
        const double waiting = shards_ ? own.tables * kFloatBytes : 0;
        const Phase start{.activations = tokens.computed * stored +
                                         std::max(tokens.computed * working_bytes(shape, matrix_),
                                                  flash_scratch(shape, tokens)),
                          .logits = shape.head > 0 ? logits(tokens, true, own.tables > 0) : 0,
                          .in_passing = beside + block_gradient + (shape.head > 0 ? table : 0),
                          .largest = table};
        Phase end{.in_passing = table * (shape.head > 0 && model.info.tied_embeddings ? 2 : 1),
                  .largest = table};
        // Sharded, it is copied to be sent. Gloo copies what it scatters, and keeps that until it is awaited.
        if (shards_) {
            end.in_passing =
                std::max(beside + waiting + table, waiting * (2 + 1 / ranks_) + (on_cpu_ ? table : 0));
        } else if (on_cpu_ && config_.devices.sharding == Sharding::Optimizer) {
            end.in_passing = std::max(end.in_passing, table + (own.matrices + own.tables) * kFloatBytes);
        }
        return std::max(start, end, [](const Phase& a, const Phase& b) { return a.total() < b.total(); });
    }

    // The most samples that a rank reads with no gradient, in a step or an evaluation.
    PassTokens scored_tokens(double together) const {
        double samples = offline_ ? std::max<double>(config_.batch.mini, work_.held_out_examples) : 0;
        for (const Workload::Rollout& rollout : rollouts_of(config_, work_))
            samples = std::max(samples, static_cast<double>(rollout.samples * config_.generation.passes()));
        return pass_tokens(per_rank(samples), together);
    }

    // The policy's and the reference's log-probabilities.
    Phase scoring() const {
        const Shape shape(policy_.info);
        const PassTokens tokens = scored_tokens(config_.batch.samples_per_prompt);
        const double beside =
            gathered(policy_, false) + unpacked(shape) + (offloads_ ? reference_bytes() : 0);
        const double hidden = tokens.computed * shape.width * kFloatBytes;
        const double blocks = tokens.computed * working_bytes(shape, matrix_);
        const double head = logits(tokens, false);
        return {.activations = blocks > head + hidden ? blocks : hidden,
                .logits = blocks > head + hidden ? 0 : head,
                .in_passing = beside};
    }

    Phase reward_scoring() const {
        Phase most;
        for (const auto& [folder, model] : work_.reward_models) {
            const Shape shape(model.size.info);
            const double matrix = model.in_bfloat16 ? 2 : kFloatBytes;
            // A matrix that is stored narrow is widened for each product.
            const double widened = matrix > model.size.stored_bytes ? shape.width * shape.inner * matrix : 0;
            most.activations =
                std::max(most.activations, scored_tokens(1).whole * working_bytes(shape, matrix));
            most.in_passing = std::max(
                most.in_passing,
                widened +
                    (shards_ ? (shape.tables + kGatheredBlocks * shape.block) * model.size.stored_bytes : 0));
        }
        most.in_passing += offloads_ ? reward_bytes() : 0;
        return most;
    }

    // Every response may reach its limit, and so touch all of the pool.
    Phase generation(const Workload::Rollout& rollout, int64_t pool_tokens) const {
        const Shape shape(policy_.info);
        const PoolDemand demand = pool_demand(config_, layout_, rollout);
        const auto rows = static_cast<double>(std::min(demand.rows, pool_tokens / kPageTokens));
        const double layer_cache = 2 * shape.keys * matrix_;  // bytes a token
        const double prefill =
            std::max(std::min(static_cast<double>(budget_.pass_tokens), rollout.prompts.unlucky_sum(rows, 1)),
                     static_cast<double>(rollout.prompts.longest())) *
            working_bytes(shape, matrix_);
        // The `libtorch` backend gathers a layer's keys and values for some rows, each as long as the
        // longest.
        const auto longest = static_cast<double>(demand.longest);
        const double copied =
            pads_attention_ ? std::min(rows * longest, std::max<double>(kGatheredTokens, longest)) : 0;
        const double decode = rows * working_bytes(shape, matrix_) + copied * layer_cache;
        const bool sorts = !on_cpu_ && config_.generation.top_p < 1 && config_.generation.top_k == 0;
        const double logit_buffers = cuda_kernels_ ? 1 : own_kernels_ ? 2 : sorts ? 6 : 4;
        const double draws = rows * policy_.info.vocabulary * kFloatBytes * logit_buffers;
        const bool holds_all = shards_ && !config_.devices.gathers_by_layer;
        Phase phase{.cache = static_cast<double>(pool_tokens) * shape.layers * layer_cache,
                    .in_passing = gathered(policy_, trained(policy_, work_.adapter).tables > 0) +
                                  unpacked(shape) +
                                  (holds_all ? shape.layers * shape.block * frozen_matrix() : 0)};
        if (cuda_kernels_) {
            // A graph keeps its decode step's temporaries while further prompts are read.
            phase.activations = prefill + decode;
            phase.logits = draws;
        } else if (draws > std::max(prefill, decode)) {
            phase.logits = draws;
        } else {
            phase.activations = std::max(prefill, decode);
        }
        return phase;
    }

    const Config& config_;
    const Layout& layout_;
    const Workload& work_;
    TokenBudget budget_;
    const ModelSize& policy_;
    double matrix_;  // bytes a weight
    double ranks_;
    bool on_cpu_;
    bool cuda_kernels_;  // the `cuda` backend
    bool own_kernels_;   // that or the `cpu` backend, and not `libtorch`
    bool flash_;
    bool pads_attention_;  // as `libtorch` does
    bool offloads_;
    bool offline_;
    bool adapts_;
    bool shards_;
};

}  // namespace

MemoryParts estimate_rank_memory(const Config& config, const Layout& layout, const Workload& workload,
                                 TokenBudget budget) {
    return MemoryEstimate(config, layout, workload, budget).peak();
}

int64_t estimate_with_full_pool(const Config& config, const Layout& layout, const Workload& workload,
                                TokenBudget budget) {
    return MemoryEstimate(config, layout, workload, budget).peak_with_full_pool();
}

bool saves_in_background(const Config& config, const Layout& layout, const Workload& workload) {
    return MemoryEstimate(config, layout, workload, {}).saves_in_background();
}

}  // namespace reins
