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

// Each token is a row of decode attention. A layer caches the keys of all rows before any row attends, so a
// token sees the earlier ones of its own forward pass.
void ModelRunner::extend(std::span<const Extension> sequences) {
    std::vector<std::pair<const Extension*, int64_t>> rows;
    for (const Extension& sequence : sequences) {
        for (int64_t i = 0; i < std::ssize(sequence.tokens); ++i) rows.emplace_back(&sequence, i);
    }
    // Each row has a copy of its block table, so the rows are limited even if a micro-batch is large.
    const int64_t max_rows = std::min(model_.placement.micro_batch_tokens(), default_pass_tokens(false));
    const at::Device device = model_.placement.device;
    for (int64_t first = 0; first < std::ssize(rows); first += max_rows) {
        const auto chunk = std::span(rows).subspan(first, std::min(max_rows, std::ssize(rows) - first));
        int64_t row_pages = 0;
        for (const auto& row : chunk) row_pages = std::max(row_pages, std::ssize(row.first->pages));
        const at::Tensor pages = at::zeros({std::ssize(chunk), row_pages}, at::kInt);
        std::vector<int64_t> tokens;
        std::vector<int64_t> slots;
        std::vector<int64_t> positions;
        std::vector<int64_t> prompt_lengths;
        for (const auto& [sequence, i] : chunk) {
            std::ranges::copy(sequence->pages, pages.data_ptr<int>() + std::ssize(tokens) * row_pages);
            tokens.push_back(sequence->tokens[i]);
            slots.push_back(sequence->slots[i]);
            positions.push_back(sequence->first_position + i);
            prompt_lengths.push_back(sequence->prompt_length);
        }
        const BlockTable table{upload(pages, device), index_tensor(positions, device),
                               index_tensor(prompt_lengths, device)};
        heartbeat::count_tokens(std::ssize(chunk));
        model_.hidden_states({index_tensor(tokens, device), table.positions,
                              std::make_shared<DecodeAttention>(model_.placement.backend(), pool_,
                                                                index_tensor(slots, device), table)});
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

void ModelRunner::run_step(const Batch& batch, bool suppresses_stop_tokens) const {
    const Backend& backend = model_.placement.backend();
    const std::vector<at::Tensor> step_plan = batch.plan.index_select(0, batch.step).squeeze(0).unbind();
    const at::Tensor& positions = step_plan[0];
    const auto attention = std::make_shared<DecodeAttention>(
        backend, pool_, step_plan[1], BlockTable{batch.pages, positions, batch.prompt_lengths});
    const at::Tensor hidden = model_.hidden_states({batch.tokens, positions, attention});
    const SamplerOutput sampled =
        backend.sample(model_.output_head->logits(hidden), step_plan[2],
                       suppresses_stop_tokens ? step_plan[3] : at::Tensor(), sampling_);
    // Float32 represents token ids exactly, so one download returns all results.
    const at::Tensor ids = sampled.tokens.to(at::kFloat).unsqueeze(0);
    const at::Tensor values = value_head_ != nullptr ? (*value_head_)(hidden).unsqueeze(0) : ids;
    batch.outputs.index_copy_(0, batch.step, at::cat({ids, sampled.stats, values}).unsqueeze(0));
    batch.tokens.copy_(sampled.tokens);
    batch.step.add_(1);
}

std::vector<std::vector<SampledToken>> ModelRunner::decode(std::span<const DecodeRow> rows) {
    const int64_t steps = std::ssize(rows.front().steps);
    const at::Device device = model_.placement.device;
    Batch batch;
    if (graphs_ != nullptr) {
        const int64_t padded = padded_batch_size(std::ssize(rows));
        if (!graph_batches_.contains(padded))
            graph_batches_[padded] = make_batch(padded, limits_.row_pages, device);
        batch = graph_batches_.at(padded);
        fill(batch, rows);
        // Build the head's cached matrix before the capture, or every replay would rebuild it.
        model_.output_head->matrix();
        for (int64_t step = 0; step < steps; ++step) graphs_->run(padded, [&] { run_step(batch, true); });
    } else {
        const auto pages = [](const DecodeRow& row) { return std::ssize(row.pages); };
        batch = make_batch(std::ssize(rows), pages(std::ranges::max(rows, {}, pages)), device);
        fill(batch, rows);
        for (int64_t step = 0; step < steps; ++step)
            run_step(batch, std::ranges::any_of(rows, [&](const DecodeRow& row) {
                         return row.steps[step].below_min_tokens;
                     }));
    }

    const at::Tensor host = batch.outputs.narrow(0, 0, steps).cpu();
    heartbeat::tick();
    heartbeat::count_tokens(steps * std::ssize(rows));
    const auto outputs = host.accessor<float, 3>();
    std::vector<std::vector<SampledToken>> results(rows.size());
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
        for (int64_t step = 0; step < steps; ++step) {
            results[i].push_back({static_cast<TokenId>(outputs[step][0][i]), outputs[step][1][i],
                                  outputs[step][2][i], outputs[step][3][i]});
        }
    }
    return results;
}

}  // namespace reins
