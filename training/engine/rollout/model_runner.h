// Runs the policy over the KV pool: prefill, and bursts of decode steps with no host synchronization in
// between.
#pragma once

#include "engine/backends/cuda/graphs.h"
#include "engine/models/responses.h"
#include "engine/rollout/kv_pool.h"

namespace reins {

struct Prefill {
    Tokens tokens;
    std::vector<int64_t> slots;  // one for each token
};

// One row's inputs for a burst of decode steps.
struct DecodeRow {
    struct Step {
        int64_t position = 0;
        int64_t slot = 0;
        uint64_t seed = 0;
        bool below_min_tokens = false;  // stop tokens are suppressed
    };

    TokenId token = 0;  // the first step's input; later steps take the previous step's sample
    int64_t prompt_length = 0;
    std::vector<int> pages;
    std::vector<Step> steps;
};

struct SampledToken {
    TokenId token = 0;
    float logprob = 0;
    float entropy = 0;
    float value = 0;
};

class ModelRunner {
public:
    struct Limits {
        int64_t pages = 0;      // in the pool
        int64_t row_pages = 0;  // the maximum per row
        int64_t steps = 0;      // the maximum per burst
    };

    // `value_head` and `graphs` may be null.
    ModelRunner(const Model& model, const ValueHead* value_head, SamplingParams sampling, Limits limits,
                Graphs* graphs);
    ModelRunner(const ModelRunner&) = delete;
    ModelRunner& operator=(const ModelRunner&) = delete;
    ~ModelRunner();

    void prefill(std::span<const Prefill> sequences);
    // All rows must have the same number of steps. Returns the sampled tokens by row, then by step.
    // `appended` has a row of one step for each given token that must be cached first, in order.
    std::vector<std::vector<SampledToken>> decode(std::vector<DecodeRow> rows,
                                                  std::span<const DecodeRow> appended);

private:
    // What a decode step reads and writes on the device.
    struct Batch {
        at::Tensor inputs;  // the storage of the next four tensors, so that one upload fills them
        at::Tensor step;    // [1]
        at::Tensor tokens, prompt_lengths;  // [rows]
        at::Tensor plan;                    // [steps, 4, rows]: the fields of DecodeRow::Step
        at::Tensor pages;                   // int32 [rows, row pages]
        at::Tensor outputs;                 // float32 [steps, 4, rows]: the fields of SampledToken
    };

    Batch make_batch(int64_t rows, int64_t row_pages, at::Device device) const;
    void fill(const Batch& batch, std::span<const DecodeRow> rows) const;
    Batch filled_batch(std::span<const DecodeRow> rows) const;
    at::Tensor forward(const Batch& batch, const at::Tensor& positions, const at::Tensor& slots) const;
    void cache(std::span<const DecodeRow> appended) const;
    // Samples for the first `rows` rows.
    void run_step(const Batch& batch, int64_t rows, bool suppresses_stop_tokens) const;

    const Model& model_;
    const ValueHead* value_head_;
    SamplingParams sampling_;
    Limits limits_;
    Graphs* graphs_;
    KvPool pool_;
    std::map<int64_t, Batch> graph_batches_;  // by padded row count
};

}  // namespace reins
