// Passes tensors to the AVX kernels, and runs the kernels on LibTorch's thread pool.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include "engine/backends/cpu/kernels/kernels.h"

namespace reins {

bool has_kernels(at::ScalarType dtype);
inline bool has_kernels(const at::Tensor& tensor) {
    return has_kernels(tensor.scalar_type());
}

// `tensor` is [rows, columns] with one stride equal to 1, or [columns], which becomes a single row.
kernels::Matrix view_of(const at::Tensor& tensor);

// Tasks must be independent, so that the result does not depend on which thread runs which.
void in_parallel(int64_t tasks, c10::function_ref<void(int64_t task)> work);

// The rows of a matrix that one task processes.
struct RowRange {
    int64_t first = 0;
    int64_t count = 0;

    kernels::Matrix of(const at::Tensor& tensor) const { return view_of(tensor).slice_rows(first, count); }
    std::optional<kernels::Matrix> of_optional(const at::Tensor& tensor) const {
        return tensor.defined() ? std::optional(of(tensor)) : std::nullopt;
    }
};
// The ranges depend only on the shape, and not on the number of threads.
int64_t rows_per_task(int64_t columns);
void for_each_row_range(const at::Tensor& matrix, c10::function_ref<void(RowRange)> work);

}  // namespace reins
