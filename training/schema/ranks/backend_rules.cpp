#include "schema/ranks/backend_rules.h"

#include "base/files/files.h"
#include "base/problem.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace reins {
namespace {

CpuKernels detect_cpu_kernels() {
    const std::string requested = environment("REINS_KERNELS");
    if (requested == "libtorch") return {};
#ifdef __x86_64__
    if (requested != "avx2" && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq")) {
        unsigned other = 0;
        unsigned features = 0;
        __get_cpuid_count(7, 0, &other, &other, &other, &features);
        const bool has_amx_bf16 = (features >> 22 & 1) != 0;  // LibTorch uses it
        return {VectorInstructions::Avx512, __builtin_cpu_supports("avx512bf16") && !has_amx_bf16};
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return {VectorInstructions::Avx2, true};
#endif
    return {};
}

}  // namespace

const CpuKernels& cpu_kernels() {
    static const CpuKernels detected = detect_cpu_kernels();
    return detected;
}

void check_requested_kernels() {
    const std::string name = environment("REINS_KERNELS");
    if (!name.empty() && name != "avx2" && name != "cuda" && name != "libtorch") {
        throw InputError("REINS_KERNELS", "No kernels are named \"" + name + "\".",
                         "Set this environment variable to avx2, cuda or libtorch, or unset it.");
    }
}

bool wants_cuda_backend(bool in_bfloat16, bool is_ampere_or_newer) {
    const std::string requested = environment("REINS_KERNELS");
    return is_ampere_or_newer && requested != "libtorch" && (in_bfloat16 || requested == "cuda");
}

}  // namespace reins
