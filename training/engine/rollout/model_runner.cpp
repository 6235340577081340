#include "engine/rollout/model_runner.h"

#include <ATen/ATen.h>

#include <bit>

#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

class PrefillAttention : public BatchAttention {
public:
    PrefillAttention(const Model& model, const PackedBatch& packed, const KvPool& pool, at::Tensor slots)
        : BatchAttention(model.placement.backend(), packed, model.attention_options()),
          backend_(model.placement.backend()),
          pool_(pool),
          slots_(std::move(slots)) {}

private:
    void observe(int layer, const Qkv& rotated) override {
        backend_.rotate_and_cache({.key = rotated.key, .value = rotated.value}, {}, pool_.layer(layer),
                                  slots_);
    }

    const Backend& backend_;
    const KvPool& pool_;
    at::Tensor slots_;
};

class DecodeAttention : public Attention {
public:
    DecodeAttention(const Backend& backend, const KvPool& pool, at::Tensor slots, BlockTable table)
        : backend_(backend), pool_(pool), slots_(std::move(slots)), table_(std::move(table)) {}

    at::Tensor attend(int layer, const Qkv& qkv, const Rotary& rotary, int64_t window) override {
        const KvLayer& cache = pool_.layer(layer);
        return backend_.paged_attention(backend_.rotate_and_cache(qkv, rotary, cache, slots_), cache, table_,
                                        window);
    }

private:
    const Backend& backend_;
    const KvPool& pool_;
    at::Tensor slots_;
    BlockTable table_;
};

// A graph has a fixed batch size, so rows are padded to a few sizes. Padding barely affects a step's time.
int64_t padded_batch_size(int64_t rows) {
    constexpr int64_t grain = 64;
    return rows <= grain ? static_cast<int64_t>(std::bit_ceil<uint64_t>(rows))
                         : (rows + grain - 1) / grain * grain;
}

// Each row has a copy of its block table, so the rows are limited even if a micro-batch is large.
int64_t max_appended_rows(const Model& model) {
    return std::min(model.placement.micro_batch_tokens(), default_pass_tokens(false));
}

}  // namespace

ModelRunner::ModelRunner(const Model& model, const ValueHead* value_head, SamplingParams sampling,
                         Limits limits, Graphs* graphs)
    : model_(model),
      value_head_(value_head),
      sampling_(std::move(sampling)),
      limits_(limits),
      graphs_(graphs),
      pool_(model, limits.pages) {}

ModelRunner::~ModelRunner() {
    if (graphs_ != nullptr) graphs_->clear();
}

void ModelRunner::prefill(std::span<const Prefill> sequences) {
    std::vector<int64_t> lengths;
    for (const Prefill& sequence : sequences) lengths.push_back(std::ssize(sequence.tokens));
    for (const auto& [start, count] :
         split_micro_batches(lengths, std::nullopt, model_.placement.micro_batch_tokens())) {
        std::vector<Tokens> tokens;
        std::vector<int64_t> slots;
        for (const Prefill& sequence : sequences.subspan(start, count)) {
            tokens.push_back(sequence.tokens);
            slots.insert(slots.end(), sequence.slots.begin(), sequence.slots.end());
        }
        const at::Device device = model_.placement.device;
        const PackedBatch packed = pack(tokens, device);
        heartbeat::count_tokens(packed.size());
        model_.hidden_states(
            {packed.tokens, packed.positions,
             std::make_shared<PrefillAttention>(model_, packed, pool_, index_tensor(slots, device))});
    }
}

ModelRunner::Batch ModelRunner::make_batch(int64_t rows, int64_t row_pages, at::Device device) const {
    const at::TensorOptions options(device);
    const at::Tensor inputs = at::empty({1 + (2 + 4 * limits_.steps) * rows}, options.dtype(at::kLong));
    const std::vector<at::Tensor> parts = inputs.split_with_sizes({1, rows, rows, 4 * limits_.steps * rows});
    return {inputs,
            parts[0],
            parts[1],
            parts[2],
            parts[3].view({limits_.steps, 4, rows}),
            at::empty({rows, row_pages}, options.dtype(at::kInt)),
            at::empty({limits_.steps, 4, rows}, options.dtype(at::kFloat))};
}

// An all-zero row is padding: token 0 at position 0, on the scratch page.
void ModelRunner::fill(const Batch& batch, std::span<const DecodeRow> rows) const {
    static_assert(kScratchPage == 0);
    const Batch host = make_batch(batch.pages.size(0), batch.pages.size(1), at::kCPU);
    host.inputs.zero_();
    host.pages.zero_();
    auto tokens = host.tokens.accessor<int64_t, 1>();
    auto prompt_lengths = host.prompt_lengths.accessor<int64_t, 1>();
    auto plan = host.plan.accessor<int64_t, 3>();
    auto pages = host.pages.accessor<int, 2>();
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
        tokens[i] = rows[i].token;
        prompt_lengths[i] = rows[i].prompt_length;
        std::ranges::copy(rows[i].pages, pages[i].data());
        for (int64_t step = 0; step < std::ssize(rows[i].steps); ++step) {
            const DecodeRow::Step& planned = rows[i].steps[step];
            plan[step][0][i] = planned.position;
            plan[step][1][i] = planned.slot;
            plan[step][2][i] = static_cast<int64_t>(planned.seed);
            plan[step][3][i] = planned.below_min_tokens ? 1 : 0;
        }
    }
    upload_into(batch.inputs, host.inputs);
    upload_into(batch.pages, host.pages);
}

ModelRunner::Batch ModelRunner::filled_batch(std::span<const DecodeRow> rows) const {
    const auto pages = [](const DecodeRow& row) { return std::ssize(row.pages); };
    Batch batch =
        make_batch(std::ssize(rows), pages(std::ranges::max(rows, {}, pages)), model_.placement.device);
    fill(batch, rows);
    return batch;
}

// A layer caches the keys of all rows before any row attends, so several rows can be one sequence's tokens.
at::Tensor ModelRunner::forward(const Batch& batch, const at::Tensor& positions,
                                const at::Tensor& slots) const {
    return model_.hidden_states(
        {batch.tokens, positions,
         std::make_shared<DecodeAttention>(model_.placement.backend(), pool_, slots,
                                           BlockTable{batch.pages, positions, batch.prompt_lengths})});
}

void ModelRunner::cache(std::span<const DecodeRow> appended) const {
    const int64_t max_rows = max_appended_rows(model_);
    for (int64_t first = 0; first < std::ssize(appended); first += max_rows) {
        const Batch batch =
            filled_batch(appended.subspan(first, std::min(max_rows, std::ssize(appended) - first)));
        forward(batch, batch.plan[0][0], batch.plan[0][1]);
    }
}

void ModelRunner::run_step(const Batch& batch, int64_t rows, bool suppresses_stop_tokens) const {
    const at::Tensor step_plan = batch.plan.index_select(0, batch.step).squeeze(0);
    const at::Tensor hidden = forward(batch, step_plan[0], step_plan[1]).narrow(0, 0, rows);
    const SamplerOutput sampled = model_.placement.backend().sample(
        model_.output_head->logits(hidden), step_plan[2].narrow(0, 0, rows),
        suppresses_stop_tokens ? step_plan[3].narrow(0, 0, rows) : at::Tensor(), sampling_);
    // Float32 represents token ids exactly, so one download returns all results.
    const at::Tensor ids = sampled.tokens.to(at::kFloat).unsqueeze(0);
    const at::Tensor values = value_head_ != nullptr ? (*value_head_)(hidden).unsqueeze(0) : ids;
    batch.outputs.narrow(2, 0, rows)
        .index_copy_(0, batch.step, at::cat({ids, sampled.stats, values}).unsqueeze(0));
    batch.tokens.narrow(0, 0, rows).copy_(sampled.tokens);
    batch.step.add_(1);
}

std::vector<std::vector<SampledToken>> ModelRunner::decode(std::vector<DecodeRow> rows,
                                                           std::span<const DecodeRow> appended) {
    const int64_t sampling_rows = std::ssize(rows);
    const int64_t steps = std::ssize(rows.front().steps);
    heartbeat::count_tokens(std::ssize(appended));
    // Where they can, the appended tokens share the step's forward pass, which saves reading the weights
    // twice.
    if (graphs_ == nullptr && steps == 1 &&
        sampling_rows + std::ssize(appended) <= max_appended_rows(model_)) {
        rows.insert(rows.end(), appended.begin(), appended.end());
    } else {
        cache(appended);
    }
    Batch batch;
    if (graphs_ != nullptr) {
        const int64_t padded = padded_batch_size(std::ssize(rows));
        if (!graph_batches_.contains(padded))
            graph_batches_[padded] = make_batch(padded, limits_.row_pages, model_.placement.device);
        batch = graph_batches_.at(padded);
        fill(batch, rows);
        // Build the head's cached matrix before the capture, or every replay would rebuild it.
        model_.output_head->matrix();
        for (int64_t step = 0; step < steps; ++step)
            graphs_->run(padded, [&] { run_step(batch, padded, true); });
    } else {
        batch = filled_batch(rows);
        for (int64_t step = 0; step < steps; ++step)
            run_step(batch, sampling_rows, std::ranges::any_of(rows, [&](const DecodeRow& row) {
                         return row.steps[step].below_min_tokens;
                     }));
    }

    const at::Tensor host = batch.outputs.narrow(0, 0, steps).cpu();
    heartbeat::tick();
    heartbeat::count_tokens(steps * sampling_rows);
    const auto outputs = host.accessor<float, 3>();
    std::vector<std::vector<SampledToken>> results(sampling_rows);
    for (int64_t i = 0; i < sampling_rows; ++i) {
        for (int64_t step = 0; step < steps; ++step) {
            results[i].push_back({static_cast<TokenId>(outputs[step][0][i]), outputs[step][1][i],
                                  outputs[step][2][i], outputs[step][3][i]});
        }
    }
    return results;
}

}  // namespace reins
