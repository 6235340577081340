#include <cpuid.h>

#include <cstdlib>
#include <string_view>

#include "kernels/kernels.h"

namespace reins::kernels {
namespace {

bool has_matrix_tiles() {
    unsigned a = 0;
    unsigned b = 0;
    unsigned c = 0;
    unsigned features = 0;
    return __get_cpuid_count(7, 0, &a, &b, &c, &features) != 0 && (features >> 22 & 1) != 0;  // AMX-BF16
}

bool is_switched_off() {
    const char* choice = std::getenv("REINS_KERNELS");
    return choice != nullptr && std::string_view(choice) == "libtorch";
}

}  // namespace

bool available(Type type) {
    static const bool wide = !is_switched_off() && __builtin_cpu_supports("avx512bw") &&
                             __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq");
    static const bool narrow = wide && __builtin_cpu_supports("avx512bf16") && !has_matrix_tiles();
    return type == Type::Float32 ? wide : narrow;
}

}  // namespace reins::kernels
