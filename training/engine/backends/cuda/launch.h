// Launches Reins's CUDA kernels on the current stream.
#pragma once

#include <ATen/core/Tensor.h>

#include "engine/backends/cuda/kernels/arguments.h"

namespace reins::gpu {

struct Grid {
    int64_t x = 1;
    int64_t y = 1;
    int64_t z = 1;
};

// Loads all kernels for the selected GPU, once. Throws std::runtime_error.
void load_kernels();

// Declares launch_activate(grid, threads, arguments), and so on. An empty grid launches nothing.
#define REINS_DECLARE_LAUNCH(name, Arguments) \
    void launch_##name(Grid grid, int threads, const Arguments& arguments);
REINS_CUDA_KERNELS(REINS_DECLARE_LAUNCH)
#undef REINS_DECLARE_LAUNCH

// `tensor` is [columns], or [rows, …] with contiguous rows. An undefined tensor gives null data.
Matrix matrix_of(const at::Tensor& tensor);
// The data of a contiguous tensor whose elements have T's size, or null if the tensor is undefined.
template <typename T>
T* address_of(const at::Tensor& tensor) {
    if (!tensor.defined()) return nullptr;
    TORCH_CHECK(tensor.is_cuda() && tensor.is_contiguous() && tensor.element_size() == sizeof(T),
                "The CUDA kernels cannot read ", tensor.toString(), tensor.sizes(), " as a plain array.");
    return static_cast<T*>(tensor.data_ptr());
}

inline int64_t tiles(int64_t count, int64_t tile_size) {
    return (count + tile_size - 1) / tile_size;
}
// Enough full warps for one thread per item, up to `max_threads`.
inline int threads_for(int64_t items, int max_threads = kMaxThreads) {
    return static_cast<int>(std::clamp<int64_t>(tiles(items, kWarp) * kWarp, kWarp, max_threads));
}

// The launch shape of a kernel in which each thread handles kVector columns of one row.
struct ColumnTiles {
    explicit ColumnTiles(int64_t columns)
        : threads(threads_for(tiles(columns, kVector), 128)),
          count(tiles(columns, int64_t{threads} * kVector)) {}

    int threads;
    int64_t count;
};

}  // namespace reins::gpu
