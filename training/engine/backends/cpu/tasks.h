// The way from tensors to the AVX kernels, and to LibTorch's threads.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include "engine/backends/cpu/kernels/kernels.h"

namespace reins {

bool has_kernels(at::ScalarType type);
inline bool has_kernels(const at::Tensor& tensor) {
    return has_kernels(tensor.scalar_type());
}

// Of [rows, columns] with a stride of 1, or of [columns] as one row.
kernels::Matrix view_of(const at::Tensor& tensor);

// The tasks must not depend on each other, so that the thread that takes one changes nothing.
void in_parallel(int64_t tasks, c10::function_ref<void(int64_t task)> work);

// A stretch of a matrix's rows, for one task.
struct Rows {
    int64_t first = 0;
    int64_t count = 0;

    kernels::Matrix of(const at::Tensor& tensor) const { return view_of(tensor).some_rows(first, count); }
    std::optional<kernels::Matrix> if_any(const at::Tensor& tensor) const {
        return tensor.defined() ? std::optional(of(tensor)) : std::nullopt;
    }
};
// The stretches depend on the shape alone.
int64_t rows_per_task(int64_t columns);
void by_rows(const at::Tensor& matrix, c10::function_ref<void(Rows)> work);

}  // namespace reins
