// Matrix multiplications on the AVX kernels, split over threads.
#include "engine/backends/cpu/cpu_backend.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include "engine/backends/cpu/tasks.h"

namespace reins {
namespace {

void parallel_matmul(const at::Tensor& result, at::ArrayRef<MatmulOperands> operands,
                     const at::Tensor& addend, kernels::Dtype rounding = kernels::Dtype::Float32) {
    std::vector<at::Tensor> copies;
    const auto operand = [&](const at::Tensor& matrix) {
        return view_of(matrix.stride(0) == 1 || matrix.stride(1) == 1
                           ? matrix
                           : copies.emplace_back(matrix.contiguous()));
    };
    const kernels::Matrix out = view_of(result);
    std::vector<kernels::MatmulTerm> terms;
    int64_t inner = 0;
    for (const auto& [left, right] : operands) {
        TORCH_CHECK(left.dim() == 2 && right.dim() == 2 && left.size(0) == out.rows && left.size(1) > 0 &&
                        left.size(1) == right.size(0) && right.size(1) == out.columns &&
                        left.scalar_type() == right.scalar_type(),
                    "Cannot multiply ", left.toString(), left.sizes(), " by ", right.toString(),
                    right.sizes());
        terms.push_back({operand(left), operand(right)});
        inner += left.size(1);
    }

    // Every task packs the unsplit operand again, so split the longer side, and into few tasks.
    const bool splits_rows = out.rows > out.columns;
    const int64_t side = splits_rows ? out.rows : out.columns;
    const int64_t threads = at::get_num_threads();
    const int64_t grains = (side + 15) / 16;
    const int64_t tasks =
        std::clamp<int64_t>(std::min(out.rows * out.columns * inner >> 17,
                                     threads * std::clamp<int64_t>(side / threads / 768, 1, 16)),
                            1, std::max<int64_t>(1, grains));
    const std::optional<kernels::Matrix> base =
        addend.defined() ? std::optional(view_of(addend)) : std::nullopt;
    in_parallel(tasks, [&](int64_t task) {
        const int64_t first = grains * task / tasks * 16;
        const int64_t count = std::min(side, grains * (task + 1) / tasks * 16) - first;
        const auto task_slice = [&](const kernels::Matrix& matrix) {
            return splits_rows ? matrix.slice_rows(first, count) : matrix.slice_columns(first, count);
        };
        std::vector<kernels::MatmulTerm> task_terms = terms;
        for (auto& [left, right] : task_terms)
            (splits_rows ? left : right) = task_slice(splits_rows ? left : right);
        kernels::active().matmul(task_slice(out), task_terms,
                                 base ? std::optional(task_slice(*base)) : std::nullopt, rounding);
    });
}

}  // namespace

at::Tensor CpuBackend::matmul(at::ArrayRef<MatmulOperands> terms, std::optional<at::ScalarType> dtype) const {
    const auto& [left, right] = terms.front();
    if (!has_kernels(left)) return LibTorchBackend::matmul(terms, dtype);
    at::Tensor result = left.new_empty({left.size(0), right.size(1)}, dtype.value_or(left.scalar_type()));
    parallel_matmul(result, terms, {});
    return result;
}

void CpuBackend::accumulate_matmul(const at::Tensor& sum, const MatmulOperands& operands) const {
    if (!has_kernels(operands.left)) return LibTorchBackend::accumulate_matmul(sum, operands);
    parallel_matmul(
        sum, operands, sum,
        operands.left.scalar_type() == at::kFloat ? kernels::Dtype::Float32 : kernels::Dtype::Bfloat16);
}

// Each LoRA term is fused into the matmul of its own output columns.
at::Tensor CpuBackend::linear(const at::Tensor& input, const at::Tensor& matrix, const at::Tensor& bias,
                              std::span<const LoraTerm> terms) const {
    if (!has_kernels(input)) return LibTorchBackend::linear(input, matrix, bias, terms);
    at::Tensor out = input.new_empty({input.size(0), matrix.size(0)});
    int64_t done = 0;
    const auto matmul_up_to = [&](int64_t end, const LoraTerm* term) {
        const int64_t first = std::exchange(done, end);
        if (first == end) return;
        c10::SmallVector<MatmulOperands, 2> operands = {{input, matrix.slice(0, first, end).t()}};
        if (term != nullptr) operands.push_back({term->projected * term->scale, term->up.t()});
        parallel_matmul(out.slice(1, first, end), operands,
                        bias.defined() ? bias.slice(0, first, end) : bias);
    };
    for (const LoraTerm& term : terms) {
        matmul_up_to(term.first_column, nullptr);
        matmul_up_to(term.first_column + term.up.size(0), &term);
    }
    matmul_up_to(out.size(1), nullptr);
    return out;
}

}  // namespace reins
