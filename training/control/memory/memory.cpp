#include "control/memory/memory.h"

#include <algorithm>
#include <cmath>

#include "control/memory/pool_demand.h"
#include "schema/ranks/backend_rules.h"

namespace reins {
namespace {

constexpr double kFloatBytes = 4;
constexpr double kNf4Bytes = 9.0 / 16;

// Measured on a tiny model: LibTorch's code and buffers, and oneDNN's overhead for bfloat16 matmuls.
constexpr double kCpuRuntimeBytes = 145e6;
constexpr double kOneDnnBytes = 100e6;
// Not measured: the CUDA context with cuBLAS's workspace, and the buffers of NCCL's channels.
constexpr double kCudaContextBytes = 800e6;
constexpr double kNcclBytes = 1000e6;
// With full sharding: the current block, the prefetched next block, and the all-gather's staging copy.
constexpr double kGatheredBlocks = 3;
// An unsharded CPU rank caches the memory that it frees (see trainer/heap.h), and small tensors fragment it.
// So a phase needs its largest tensor once more, plus this fraction of the rest.
constexpr double kHeapFragmentation = 0.15;
// On the CPU a checkpoint snapshot adds to peak memory, and its writer takes a core from training. So a rank
// takes a snapshot only if it is at most this fraction of the rank's resident memory, as with LoRA.
constexpr double kMaxSnapshotFraction = 1.0 / 16;

// The temporary memory of one phase of a step, in bytes.
struct Phase {
    double activations = 0;
    double logits = 0;
    double cache = 0;
    double transient = 0;  // gathered or dequantized weights, and gradients
    double largest = 0;    // the largest single tensor, if one dominates

    double total() const { return activations + logits + cache + transient; }
};

// A model's sizes in elements. `table` is one embedding table, and `tables` is all of them with the output
// head.
struct Shape {
    explicit Shape(const ModelInfo& info)
        : layers(info.num_layers),
          hidden_size(info.hidden_size),
          intermediate_size(info.intermediate_size),
          queries(static_cast<double>(info.num_heads) * info.head_dim),
          keys(static_cast<double>(info.num_kv_heads) * info.head_dim),
          block(static_cast<double>(info.layer_parameters())),
          table(hidden_size * info.vocab_size),
          tables(static_cast<double>(info.embedding_parameters())),
          head(info.role == ModelRole::Policy ? table : 0),
          is_gated(info.blocks.front().mlp.is_gated) {}

    double layers, hidden_size, intermediate_size, queries, keys, block, table, tables, head;
    bool is_gated;
};

class MemoryEstimator {
public:
    MemoryEstimator(const Config& config, const Layout& layout, const Workload& work, TokenBudget budget)
        : config_(config),
          layout_(layout),
          work_(work),
          budget_(budget),
          policy_(*work.policy),
          compute_bytes_(layout.precision == "bfloat16" ? 2 : kFloatBytes),
          ranks_(static_cast<double>(layout.devices.size())),
          on_cpu_(layout.on_cpu()),
          cuda_kernels_(!on_cpu_ && wants_cuda_backend(compute_bytes_ == 2, layout.has_bfloat16)),
          own_kernels_(on_cpu_ ? cpu_kernels().supports(compute_bytes_ == 2) : cuda_kernels_),
          flash_(cuda_kernels_ && compute_bytes_ == 2 && suits_flash_attention(policy_.info.head_dim)),
          pads_attention_(on_cpu_ ? !own_kernels_ : !flash_),
          offloads_(config.devices.offload && !on_cpu_),
          offline_(config.algorithm.spec().is_offline()),
          trains_adapter_(config.policy.trains_adapter()),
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

        // The phases reuse the same memory. The KV cache is reported in full, and the other parts only as far
        // as they exceed it.
        const double cache = std::ranges::max(phases, {}, &Phase::cache).cache;
        const double logits = std::min(top.logits, top.total() - cache);
        const double activations =
            std::clamp(top.activations + top.cache - cache, 0.0, std::max(0.0, top.total() - cache - logits));
        return {to_bytes(held),        to_bytes(state),
                to_bytes(activations), to_bytes(cache),
                to_bytes(logits),      to_bytes(total - held - state - activations - cache - logits),
                to_bytes(generating),  to_bytes(updating)};
    }

    int64_t peak_with_full_pool() const {
        double maximum = 0;
        for (const Workload::Rollout& rollout : rollouts_of(config_, work_))
            maximum = std::max(maximum, peak_in(generation(rollout, budget_.cache_tokens)));
        return to_bytes(maximum);
    }

    bool saves_in_background() const {
        return !on_cpu_ || snapshot() <= kMaxSnapshotFraction * (runtime() + weights() + optimizer());
    }

private:
    static int64_t to_bytes(double bytes) { return static_cast<int64_t>(std::clamp(bytes, 0.0, 1e18)); }

    double runtime() const {
        return on_cpu_ ? kCpuRuntimeBytes : kCudaContextBytes + (ranks_ > 1 ? kNcclBytes : 0);
    }

    // A rank's shard of the master weights and the two Adam moments.
    double snapshot() const {
        const auto elements = [](const TrainedWeights& trainable) {
            return trainable.matrices + trainable.tables;
        };
        const double critic = work_.critic ? elements(trained(*work_.critic, work_.critic_adapter)) : 0;
        return 3 * kFloatBytes * (elements(trained(policy_, work_.adapter)) + critic) / ranks_;
    }

    double peak_in(const Phase& phase) const {
        const double fragmentation =
            fragments_heap() ? std::max(phase.largest, phase.logits / 2) + kHeapFragmentation * phase.total()
                             : 0;
        const double kernels = on_cpu_ && !own_kernels_ && compute_bytes_ != kFloatBytes ? kOneDnnBytes : 0;
        const double saved = on_cpu_ && saves_in_background() ? snapshot() : 0;
        return runtime() + weights() + optimizer() + saved + kernels + phase.total() + fragmentation;
    }

    bool fragments_heap() const { return on_cpu_ && config_.devices.sharding == Sharding::None; }
    double per_rank(double samples) const { return std::ceil(samples / ranks_); }
    double sharded(double bytes) const { return shards_ ? bytes / ranks_ : bytes; }
    TrainedWeights trained(const ModelSize& model, const AdapterSize& adapter) const {
        return {config_.policy, model.info, adapter};
    }

    // Bytes per weight.
    double frozen_matrix() const { return config_.policy.nf4 ? kNf4Bytes : compute_bytes_; }
    double frozen_table(const ModelSize& model) const {
        return model.is_bfloat16 ? compute_bytes_ : kFloatBytes;
    }

    // A bfloat16 output head needs a copy of its weights, unless they are stored in bfloat16 and need no
    // centring.
    double head_copy(const ModelSize& model, bool is_trained) const {
        const Shape shape(model.info);
        const bool needs_no_copy = compute_bytes_ == kFloatBytes ||
                                   (!is_trained && model.is_bfloat16 && !model.info.lm_head.is_centred);
        return needs_no_copy ? 0 : shape.head * compute_bytes_;
    }

    // The bytes of `layers` frozen blocks, and optionally of the embedding tables.
    double frozen_bytes(const ModelSize& model, double layers, bool with_tables) const {
        const Shape shape(model.info);
        const double tables =
            sharded(shape.tables * frozen_table(model)) + (shards_ ? 0 : head_copy(model, false));
        return sharded(layers * shape.block * frozen_matrix()) + (with_tables ? tables : 0);
    }

    double trained_bytes(const ModelSize& model, const TrainedWeights& trainable) const {
        return sharded(trainable.matrices * compute_bytes_ + trainable.tables * kFloatBytes) +
               (trainable.tables > 0 && !shards_ ? head_copy(model, true) : 0);
    }

    double untrained_bytes(const ModelSize& model, const TrainedWeights& trainable) const {
        return frozen_bytes(model, model.info.num_layers - (trains_adapter_ ? 0 : trainable.layers),
                            trainable.tables == 0);
    }

    // The reference shares all weights that the policy does not train.
    double reference_bytes() const {
        if (!config_.algorithm.spec().needs_reference) return 0;
        if (const auto& other = work_.reference) return frozen_bytes(*other, other->info.num_layers, true);
        const TrainedWeights trainable = trained(policy_, work_.adapter);
        if (trains_adapter_) return config_.policy.adapter ? sharded(trainable.matrices * compute_bytes_) : 0;
        return frozen_bytes(policy_, trainable.layers, trainable.tables > 0);
    }

    double reward_bytes() const {
        double bytes = static_cast<double>(work_.reward_adapter_parameters) * kFloatBytes;
        for (const auto& [folder, model] : work_.reward_models) {
            const Shape shape(model.size.info);
            bytes += shape.layers * shape.block * (model.in_bfloat16 ? 2 : model.size.stored_bytes) +
                     shape.tables * model.size.stored_bytes;
        }
        return sharded(bytes);
    }

    double weights() const {
        const TrainedWeights trainable = trained(policy_, work_.adapter);
        double bytes = trained_bytes(policy_, trainable) + untrained_bytes(policy_, trainable);
        if (const auto& critic = work_.critic) {
            const TrainedWeights critic_weights = trained(*critic, work_.critic_adapter);
            bytes += trained_bytes(*critic, critic_weights) +
                     (work_.critic_shares_base ? 0 : untrained_bytes(*critic, critic_weights));
        }
        return bytes + (offloads_ ? 0 : reference_bytes() + reward_bytes());
    }

    // A float32 weight is its own master weight, except with ZeRO-1, where the master is a shard of it.
    double masters(const TrainedWeights& trainable) const {
        if (config_.devices.sharding == Sharding::Optimizer)
            return (trainable.matrices + trainable.tables) * kFloatBytes / ranks_;
        return compute_bytes_ == kFloatBytes ? 0 : sharded(trainable.matrices * kFloatBytes);
    }

    // Master weights, the accumulated gradient and two moments. With ZeRO-1, also the rank's unsharded
    // gradient.
    double optimizer() const {
        const auto state = [&](const TrainedWeights& trainable) {
            const double bytes = (trainable.matrices + trainable.tables) * kFloatBytes;
            const bool is_zero1 = config_.devices.sharding == Sharding::Optimizer;
            return masters(trainable) + (is_zero1 ? bytes + 3 * bytes / ranks_ : sharded(3 * bytes));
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

    // With full sharding, the gathered embedding tables and a few blocks.
    double gathered(const ModelSize& model, bool trains_tables) const {
        if (!shards_) return 0;
        const Shape shape(model.info);
        return shape.tables * (trains_tables ? kFloatBytes : frozen_table(model)) +
               head_copy(model, trains_tables) + kGatheredBlocks * shape.block * frozen_matrix();
    }

    // A block's largest NF4 matrix is dequantized for each matmul. The `cuda` backend dequantizes gate and up
    // together, directly to bfloat16; the other backends go through float32.
    double dequantized(const Shape& shape) const {
        if (!config_.policy.nf4) return 0;
        return shape.hidden_size * shape.intermediate_size *
               (cuda_kernels_ ? (shape.is_gated ? 2 : 1) * compute_bytes_ : kFloatBytes + compute_bytes_);
    }

    double response() const {
        return offline_ ? 0 : static_cast<double>(generated_tokens(config_.generation));
    }

    // The tokens of one micro-batch.
    struct MicroBatchTokens {
        double computed = 0;  // a shared prompt counts once
        double unshared = 0;  // a shared prompt counts for every sample
        double predicted = 0;
    };

    // For a rank that has `samples` to process, in groups of `group_size` that share a prompt.
    MicroBatchTokens micro_batch_tokens(double samples, double group_size) const {
        const auto of = [&](double count) {
            const double prompts = work_.rows.pessimistic_sum(count, config_.batch.samples_per_prompt);
            const double groups =
                std::ceil(count / group_size) + (count < samples && group_size > 1 ? 0.5 : 0);
            if (!offline_) {
                const double predicted = count * response();
                return MicroBatchTokens{prompts * std::min(1.0, groups / count) + predicted,
                                        prompts + predicted, predicted};
            }
            const AlgorithmSpec& algorithm = config_.algorithm.spec();
            const bool pairs_share_prompts = algorithm.reads_pairs() && !algorithm.trains_reward_model;
            const double learned = work_.learned_tokens / static_cast<double>(work_.rows.count());
            const double predicted = prompts * (learned > 0 ? learned / work_.rows.mean() : 1);
            return MicroBatchTokens{pairs_share_prompts ? (prompts + predicted) / 2 : prompts, prompts,
                                    predicted};
        };
        const MicroBatchTokens all = of(std::min<double>(samples, config_.batch.micro.value_or(INT32_MAX)));
        if (config_.batch.micro) return all;
        const double maximum = std::max(static_cast<double>(budget_.pass_tokens),
                                        static_cast<double>(work_.rows.longest()) + response());
        const double fraction =
            std::min(1.0, maximum / std::max(1.0, offline_ ? all.unshared : all.computed));
        return {all.computed * fraction, all.unshared * fraction, all.predicted * fraction};
    }

    // One chunk's logits and their gradient. LibTorch's operators need a copy, and a trained head keeps one
    // chunk's gradient.
    double logits(const MicroBatchTokens& tokens, bool with_gradient, bool is_trained = false) const {
        if (config_.algorithm.spec().trains_reward_model) return 0;
        const double all = tokens.predicted * policy_.info.vocab_size;
        const double gradient_bytes = with_gradient && compute_bytes_ != kFloatBytes ? compute_bytes_ : 0;
        const double copies = own_kernels_                           ? 0
                              : with_gradient && gradient_bytes == 0 ? kFloatBytes
                                                                     : 2 * kFloatBytes;
        const auto chunk = static_cast<double>(chunk_logits(on_cpu_));
        const double kept = is_trained ? std::fmod(std::max(0.0, all - chunk), chunk) * compute_bytes_ : 0;
        return std::min(all, chunk) * (kFloatBytes + gradient_bytes + copies) + kept;
    }

    // Bytes per token while a block runs without gradients.
    static double working_bytes(const Shape& shape, double compute_bytes) {
        return 3 * shape.hidden_size * kFloatBytes +
               compute_bytes *
                   (shape.hidden_size + shape.queries + (shape.is_gated ? 3 : 2) * shape.intermediate_size);
    }

    // Bytes per token that a block saves for the backward pass.
    double saved_activation_bytes(const ModelSize& model, const AdapterSize& adapter,
                                  const MicroBatchTokens& tokens) const {
        const Shape shape(model.info);
        const BlockSpec& block = model.info.blocks.front();
        const bool has_rms_norm = block.mlp_norm.kind == ModuleShape::Kind::RmsNorm;
        // On the CPU, LibTorch builds RMSNorm from several operators, which also save the normalized values
        // for the weight's gradient.
        const double norms =
            (2 * shape.hidden_size + (block.attention.query_norm ? shape.queries + shape.keys : 0)) *
            (on_cpu_ && !own_kernels_ && has_rms_norm && !trains_adapter_ ? 2 : 1);
        // LibTorch's attention pads a sample to the longest in its length bucket, which is less than twice as
        // long.
        const double padding = std::min(4.0 / 3, (static_cast<double>(work_.rows.longest()) + response()) /
                                                     (work_.rows.mean() + response()));
        const double all_inputs = 2 * shape.hidden_size + shape.queries + shape.intermediate_size;
        const double inputs = trains_adapter_ ? static_cast<double>(adapter.input_size) : all_inputs;
        // Flash attention saves its output, which is already counted in `inputs` if every projection is
        // trained.
        const double output = flash_ && inputs < all_inputs ? shape.queries : 0;
        const double attention =
            pads_attention_ ? 4 * shape.queries * padding * tokens.unshared / std::max(1.0, tokens.computed)
                            : shape.queries + 2 * shape.keys + output;
        const double mlp = (!shape.is_gated ? 1 : own_kernels_ ? 2 : 3) * shape.intermediate_size;
        return norms * kFloatBytes + compute_bytes_ * (attention + mlp + inputs);
    }

    // Flash attention's backward pass copies a shared prompt's keys and values for each sample, keeps their
    // gradients for every query head, and sums the queries' gradient in float32.
    double flash_scratch(const Shape& shape, const MicroBatchTokens& tokens) const {
        if (!flash_) return 0;
        return tokens.unshared * (2 * shape.queries + 4 * shape.keys) * compute_bytes_ +
               tokens.computed * shape.queries * kFloatBytes;
    }

    Phase update(const ModelSize& model, const AdapterSize& adapter) const {
        const Shape shape(model.info);
        const TrainedWeights trainable = trained(model, adapter);
        // A mini-batch has only some of a group's samples.
        const double mini_batch_fraction =
            static_cast<double>(config_.batch.mini) / static_cast<double>(config_.trained_samples());
        const MicroBatchTokens tokens = micro_batch_tokens(
            per_rank(config_.batch.mini),
            std::max(1.0, config_.batch.samples_per_prompt * std::min(1.0, mini_batch_fraction)));
        const double kept = saved_activation_bytes(model, adapter, tokens);
        const bool recomputes = config_.policy.gradient_checkpointing || shards_;
        const double stored =
            recomputes ? trainable.layers * shape.hidden_size * kFloatBytes + kept : trainable.layers * kept;
        const double block_gradient =
            trainable.matrices / trainable.layers * (shards_ ? compute_bytes_ + 2 * kFloatBytes : 0);
        const double extra_weights = gathered(model, trainable.tables > 0) + dequantized(shape);
        // An embedding table's gradient is dense. A tied head's gradient is held until the embedding's
        // arrives, and a sharded one stays allocated. Without sharding it is accumulated in place, except by
        // LibTorch's bfloat16 matmul.
        const bool adds_directly =
            config_.devices.sharding == Sharding::None && (own_kernels_ || compute_bytes_ == kFloatBytes);
        const double table = trainable.tables > 0 && !adds_directly ? shape.table * kFloatBytes : 0;
        const double waiting = shards_ ? trainable.tables * kFloatBytes : 0;
        const Phase start{.activations = tokens.computed * stored +
                                         std::max(tokens.computed * working_bytes(shape, compute_bytes_),
                                                  flash_scratch(shape, tokens)),
                          .logits = shape.head > 0 ? logits(tokens, true, trainable.tables > 0) : 0,
                          .transient = extra_weights + block_gradient + (shape.head > 0 ? table : 0),
                          .largest = table};
        Phase end{.transient = table * (shape.head > 0 && model.info.tied_embeddings ? 2 : 1),
                  .largest = table};
        // A sharded gradient is copied before it is sent. Gloo copies what it scatters, and keeps the copy
        // until the collective is awaited.
        if (shards_) {
            end.transient =
                std::max(extra_weights + waiting + table, waiting * (2 + 1 / ranks_) + (on_cpu_ ? table : 0));
        } else if (on_cpu_ && config_.devices.sharding == Sharding::Optimizer) {
            end.transient =
                std::max(end.transient, table + (trainable.matrices + trainable.tables) * kFloatBytes);
        }
        return std::max(start, end, [](const Phase& a, const Phase& b) { return a.total() < b.total(); });
    }

    // The largest micro-batch that a rank runs without gradients, in a step or an evaluation.
    MicroBatchTokens scored_tokens(double group_size) const {
        double samples = offline_ ? std::max<double>(config_.batch.mini, work_.eval_examples) : 0;
        for (const Workload::Rollout& rollout : rollouts_of(config_, work_))
            samples = std::max(samples, static_cast<double>(rollout.samples * config_.generation.passes()));
        return micro_batch_tokens(per_rank(samples), group_size);
    }

    // The policy's and the reference's log-probabilities.
    Phase scoring() const {
        const Shape shape(policy_.info);
        const MicroBatchTokens tokens = scored_tokens(config_.batch.samples_per_prompt);
        const double extra_weights =
            gathered(policy_, false) + dequantized(shape) + (offloads_ ? reference_bytes() : 0);
        const double hidden = tokens.computed * shape.hidden_size * kFloatBytes;
        const double blocks = tokens.computed * working_bytes(shape, compute_bytes_);
        const double head = logits(tokens, false);
        return {.activations = blocks > head + hidden ? blocks : hidden,
                .logits = blocks > head + hidden ? 0 : head,
                .transient = extra_weights};
    }

    Phase reward_scoring() const {
        Phase maximum;
        for (const auto& [folder, model] : work_.reward_models) {
            const Shape shape(model.size.info);
            const double compute_bytes = model.in_bfloat16 ? 2 : kFloatBytes;
            // A matrix that is stored in lower precision is upcast for each matmul.
            const double upcast = compute_bytes > model.size.stored_bytes
                                      ? shape.hidden_size * shape.intermediate_size * compute_bytes
                                      : 0;
            maximum.activations = std::max(maximum.activations,
                                           scored_tokens(1).unshared * working_bytes(shape, compute_bytes));
            maximum.transient = std::max(
                maximum.transient,
                upcast +
                    (shards_ ? (shape.tables + kGatheredBlocks * shape.block) * model.size.stored_bytes : 0));
        }
        maximum.transient += offloads_ ? reward_bytes() : 0;
        return maximum;
    }

    // Every response may reach its length limit, and so touch the entire pool.
    Phase generation(const Workload::Rollout& rollout, int64_t pool_tokens) const {
        const Shape shape(policy_.info);
        const PoolDemand demand = pool_demand(config_, layout_, rollout);
        const auto rows = static_cast<double>(std::min(demand.rows, pool_tokens / kPageTokens));
        const double layer_cache = 2 * shape.keys * compute_bytes_;  // bytes per token
        const double prefill = std::max(std::min(static_cast<double>(budget_.pass_tokens),
                                                 rollout.prompts.pessimistic_sum(rows, 1)),
                                        static_cast<double>(rollout.prompts.longest())) *
                               working_bytes(shape, compute_bytes_);
        // The `libtorch` backend gathers a layer's keys and values for several rows, padded to the longest.
        const auto longest = static_cast<double>(demand.longest);
        const double copied =
            pads_attention_ ? std::min(rows * longest, std::max<double>(kGatheredTokens, longest)) : 0;
        const double decode = rows * working_bytes(shape, compute_bytes_) + copied * layer_cache;
        const bool sorts = !on_cpu_ && config_.generation.top_p < 1 && config_.generation.top_k == 0;
        const double logit_buffers = cuda_kernels_ ? 1 : own_kernels_ ? 2 : sorts ? 6 : 4;
        const double sampling = rows * policy_.info.vocab_size * kFloatBytes * logit_buffers;
        const bool holds_all = shards_ && !config_.devices.gathers_by_layer;
        Phase phase{.cache = static_cast<double>(pool_tokens) * shape.layers * layer_cache,
                    .transient = gathered(policy_, trained(policy_, work_.adapter).tables > 0) +
                                 dequantized(shape) +
                                 (holds_all ? shape.layers * shape.block * frozen_matrix() : 0)};
        if (cuda_kernels_) {
            // A CUDA graph keeps its decode step's temporaries while further prompts are prefilled.
            phase.activations = prefill + decode;
            phase.logits = sampling;
        } else if (sampling > std::max(prefill, decode)) {
            phase.logits = sampling;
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
    double compute_bytes_;  // the size of the compute dtype
    double ranks_;
    bool on_cpu_;
    bool cuda_kernels_;  // the `cuda` backend
    bool own_kernels_;   // the `cuda` or `cpu` backend, not `libtorch`
    bool flash_;
    bool pads_attention_;  // as the `libtorch` backend does
    bool offloads_;
    bool offline_;
    bool trains_adapter_;
    bool shards_;
};

}  // namespace

MemoryParts estimate_rank_memory(const Config& config, const Layout& layout, const Workload& workload,
                                 TokenBudget budget) {
    return MemoryEstimator(config, layout, workload, budget).peak();
}

int64_t estimate_with_full_pool(const Config& config, const Layout& layout, const Workload& workload,
                                TokenBudget budget) {
    return MemoryEstimator(config, layout, workload, budget).peak_with_full_pool();
}

bool saves_in_background(const Config& config, const Layout& layout, const Workload& workload) {
    return MemoryEstimator(config, layout, workload, {}).saves_in_background();
}

}  // namespace reins
