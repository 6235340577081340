// Compiles the CUDA kernels with the NVRTC that ships with LibTorch, so that users need no CUDA toolkit.
#pragma once

#include <string>

namespace reins {

// Looks up a function of NVRTC or the CUDA driver. Throws std::runtime_error if either library fails to load.
void* cuda_function(const char* name);

// Compiles all kernels to a cubin for a compute capability such as 90. Needs no GPU. Throws
// std::runtime_error with the compiler's log.
std::string compile_kernels(int capability);
// compile_kernels(), with the result stored in the cache folder by source, compiler version and capability.
std::string cached_kernels(int capability);

}  // namespace reins
