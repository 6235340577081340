// Which backend a rank uses. Preflight's memory estimate and the engine share these rules.
#pragma once

#include <cstdint>

namespace reins {

// Throws InputError unless REINS_KERNELS is "avx2", "cuda", "libtorch", or empty.
void check_requested_kernels();

enum class VectorInstructions { None, Avx2, Avx512 };

struct CpuKernels {
    VectorInstructions instructions = VectorInstructions::None;
    bool has_bfloat16 = false;  // also false if LibTorch has faster bfloat16 instructions

    bool supports(bool bfloat16) const {
        return bfloat16 ? has_bfloat16 : instructions != VectorInstructions::None;
    }
};

// The `cpu` backend's kernels for this processor and REINS_KERNELS.
const CpuKernels& cpu_kernels();

// Flash attention needs Ampere and a 16-bit type. REINS_KERNELS=cuda selects the `cuda` backend in float32
// too, with attention left to `libtorch`.
bool wants_cuda_backend(bool in_bfloat16, bool is_ampere_or_newer);

// Both flash attention and the decode kernel read a head in vectors of 16 bytes.
inline bool suits_flash_attention(int64_t head_dim) {
    return head_dim % 8 == 0 && head_dim <= 256;
}

}  // namespace reins
