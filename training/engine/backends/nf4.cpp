#include "engine/backends/nf4.h"

#include <ATen/ATen.h>

#include "engine/backends/cpu/tasks.h"
#include "formats/tensors/nf4.h"

namespace reins {
namespace {

// Splits the matrix into ranges of complete NF4 blocks, and calls `work(values, codes, scales)` on them in
// parallel.
template <typename Work>
void for_nf4_blocks(const at::Tensor& values, const Nf4Matrix& matrix, Work work) {
    constexpr int64_t grain = 1024;
    in_parallel((matrix.scales.numel() + grain - 1) / grain, [&](int64_t task) {
        const int64_t begin = task * grain;
        const int64_t end = std::min(begin + grain, matrix.scales.numel());
        const int64_t first = begin * kNf4Block;
        const int64_t count = std::min(end * kNf4Block, values.numel()) - first;
        work(std::span(values.data_ptr<float>() + first, count),
             std::span(matrix.codes.data_ptr<uint8_t>() + first / 2, (count + 1) / 2),
             std::span(matrix.scales.data_ptr<float>() + begin, end - begin));
    });
}

}  // namespace

void from_nf4(const Nf4Matrix& matrix, const at::Tensor& values) {
    for_nf4_blocks(values, matrix,
                   [](auto chunk, auto codes, auto scales) { dequantize_nf4(codes, scales, chunk); });
}

Nf4Matrix to_nf4(const at::Tensor& matrix) {
    const at::Tensor values = matrix.to(at::kFloat).contiguous();
    const int64_t count = values.numel();
    Nf4Matrix result{at::empty({(count + 1) / 2}, at::kByte),
                     at::empty({(count + kNf4Block - 1) / kNf4Block}, at::kFloat)};
    for_nf4_blocks(values, result,
                   [](auto chunk, auto codes, auto scales) { quantize_nf4(chunk, codes, scales); });
    return result;
}

}  // namespace reins
