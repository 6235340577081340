// Dispatches to the kernels for this processor.
#include "engine/backends/cpu/kernels/kernels.h"
#include "schema/ranks/backend_rules.h"

namespace reins::kernels {

// clang-format off
namespace avx2 { const Kernels& kernels(); }
namespace avx512 { const Kernels& kernels(); }
// clang-format on

bool available(Dtype dtype) {
    return cpu_kernels().supports(dtype == Dtype::Bfloat16);
}

const Kernels& active() {
#ifdef __x86_64__
    static const Kernels& chosen =
        cpu_kernels().instructions == VectorInstructions::Avx512 ? avx512::kernels() : avx2::kernels();
    return chosen;
#else
    __builtin_trap();  // available() is false
#endif
}

}  // namespace reins::kernels
