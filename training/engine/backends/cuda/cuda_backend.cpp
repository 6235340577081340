#include "engine/backends/cuda/cuda_backend.h"

#include <ATen/ATen.h>

#include "engine/backends/cuda/launch.h"
#include "engine/backends/transfer.h"
#include "formats/tensors/nf4.h"
#include "schema/ranks/token_budget.h"

namespace reins {

const Backend& cuda_backend() {
    gpu::load_kernels();
    static const CudaBackend backend;
    return backend;
}

// With few rows and a low rank, launch overhead dominates, so all LoRA terms share one kernel launch. Larger
// terms need cuBLAS's tensor cores.
at::Tensor CudaBackend::linear(const at::Tensor& input, const at::Tensor& matrix, const at::Tensor& bias,
                               std::span<const LoraTerm> terms) const {
    const int64_t rows = input.size(0);
    const auto is_large = [&](const LoraTerm& term) {
        return rows > max_decode_rows(false) || rows * term.up.size(1) > 32 * max_decode_rows(false);
    };
    if (terms.empty() || terms.size() > gpu::kMaxLoraTerms || std::ranges::any_of(terms, is_large))
        return LibTorchBackend::linear(input, matrix, bias, terms);
    at::Tensor out = LibTorchBackend::linear(input, matrix, bias, {});
    gpu::LoraArguments arguments{.rows = static_cast<int>(rows)};
    int64_t max_columns = 0;
    for (size_t i = 0; i < terms.size(); ++i) {
        const LoraTerm& term = terms[i];
        const int64_t columns = term.up.size(0);
        arguments.terms[i] = {gpu::matrix_of(out.narrow(1, term.first_column, columns)),
                              gpu::matrix_of(term.projected),
                              gpu::matrix_of(term.up),
                              static_cast<int>(columns),
                              static_cast<int>(term.up.size(1)),
                              static_cast<float>(term.scale)};
        max_columns = std::max(max_columns, columns);
    }
    const int threads = gpu::threads_for(max_columns, 128);
    gpu::launch_add_lora(
        {gpu::tiles(max_columns, threads), gpu::tiles(rows, gpu::kLoraRows), std::ssize(terms)}, threads,
        arguments);
    return out;
}

void CudaBackend::dequantize(const Nf4Matrix& matrix, const at::Tensor& out) const {
    static_assert(gpu::kNf4BlockValues == kNf4Block);
    gpu::Nf4Arguments arguments{gpu::address_of<unsigned char>(matrix.codes),
                                gpu::address_of<float>(matrix.scales), gpu::matrix_of(out.view(-1)),
                                out.numel()};
    std::ranges::copy(nf4_levels(), arguments.levels);
    const int64_t vectors = gpu::tiles(out.numel(), gpu::kVector);
    const int threads = gpu::threads_for(vectors, 256);
    gpu::launch_dequantize({gpu::tiles(vectors, threads)}, threads, arguments);
}

SoftmaxStats CudaBackend::softmax(const at::Tensor& logits, double temperature,
                                  const at::Tensor& probabilities) const {
    const at::Tensor stats = logits.new_empty({logits.size(0), 3});
    gpu::launch_softmax({logits.size(0)}, gpu::threads_for(logits.size(1) / gpu::kVector),
                        {gpu::matrix_of(logits), gpu::matrix_of(probabilities), gpu::address_of<float>(stats),
                         static_cast<int>(logits.size(1)), static_cast<float>(1 / temperature)});
    return {stats.select(1, 0), stats.select(1, 1), stats.select(1, 2), temperature};
}

SamplerOutput CudaBackend::sample(const at::Tensor& logits, const at::Tensor& seeds,
                                  const at::Tensor& below_min_tokens, const SamplingParams& sampling) const {
    const int64_t vocab_size = logits.size(1);
    SamplerOutput sampled{seeds.new_empty({logits.size(0)}), logits.new_empty({2, logits.size(0)})};
    gpu::launch_sample(
        {logits.size(0)}, gpu::threads_for(vocab_size / gpu::kVector),
        {.logits = gpu::matrix_of(logits),
         .seeds = gpu::address_of<gpu::Bits>(seeds),
         .below_min_tokens = gpu::address_of<gpu::Index>(below_min_tokens),
         .stop_ids = gpu::address_of<gpu::Index>(sampling.stop_ids),
         .tokens = gpu::address_of<gpu::Index>(sampled.tokens),
         .stats = gpu::address_of<float>(sampled.stats),
         .columns = static_cast<int>(vocab_size),
         .chunk_size = static_cast<int>(sampling_chunk_size(vocab_size)),
         .stop_count = below_min_tokens.defined() ? static_cast<int>(sampling.stop_ids.numel()) : 0,
         .top_k = static_cast<int>(sampling.top_k),
         .scale = static_cast<float>(1 / sampling.temperature),
         .top_p = static_cast<float>(sampling.top_p)});
    return sampled;
}

void CudaBackend::adamw(std::span<const AdamSlot> slots, const AdamUpdate& update) const {
    const at::Tensor host =
        at::empty({static_cast<int64_t>(slots.size() * sizeof(gpu::AdamTensor))}, at::kByte);
    auto* entry = static_cast<gpu::AdamTensor*>(host.data_ptr());
    int64_t chunks = 0;
    for (const AdamSlot& slot : slots) {
        *entry++ = {gpu::address_of<float>(slot.weight),
                    gpu::address_of<float>(slot.gradient),
                    gpu::address_of<float>(slot.first_moment),
                    gpu::address_of<float>(slot.second_moment),
                    gpu::address_of<uint16_t>(slot.bf16_weight),
                    slot.weight.numel(),
                    chunks,
                    slot.decays ? 1 : 0};
        chunks += gpu::tiles(slot.weight.numel(), gpu::kAdamChunk);
    }
    const at::Tensor table = upload(host, slots.front().weight.device());
    const kernels::AdamStep step = update.coefficients();
    gpu::launch_adamw({chunks}, 256,
                      {.tensors = static_cast<const gpu::AdamTensor*>(table.data_ptr()),
                       .count = static_cast<int>(slots.size()),
                       .gradient_scale = step.gradient_scale,
                       .one_minus_beta1 = step.one_minus_beta1,
                       .one_minus_beta2 = step.one_minus_beta2,
                       .epsilon = step.epsilon,
                       .decay_factor = step.decay_factor,
                       .step_size = step.step_size,
                       .rsqrt_bias_correction2 = step.rsqrt_bias_correction2});
}

}  // namespace reins
