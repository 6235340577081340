#include "engine/backends/cpu/tasks.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <ATen/TensorIterator.h>

#include <atomic>

namespace reins {

bool has_kernels(at::ScalarType dtype) {
    return (dtype == at::kFloat || dtype == at::kBFloat16) &&
           kernels::available(dtype == at::kFloat ? kernels::Dtype::Float32 : kernels::Dtype::Bfloat16);
}

kernels::Matrix view_of(const at::Tensor& tensor) {
    const bool is_row = tensor.dim() == 1;
    const int64_t columns = tensor.size(-1);
    const int64_t rows = is_row ? 1 : tensor.size(0);
    const int64_t column_stride = columns == 1 ? 1 : tensor.stride(-1);
    const int64_t row_stride = rows > 1 ? tensor.stride(0) : column_stride == 1 ? 0 : 1;
    TORCH_CHECK(tensor.dim() <= 2 && (row_stride == 1 || column_stride == 1),
                "The CPU kernels do not support these strides.");
    return {static_cast<std::byte*>(tensor.data_ptr()),
            tensor.scalar_type() == at::kFloat ? kernels::Dtype::Float32 : kernels::Dtype::Bfloat16,
            rows,
            columns,
            row_stride,
            column_stride};
}

// at::parallel_for is a template, and runs serially unless it is compiled with the OpenMP that LibTorch was
// built with. A TensorIterator with one element per thread always reaches LibTorch's own thread pool.
void in_parallel(int64_t tasks, c10::function_ref<void(int64_t)> work) {
    std::atomic<int64_t> next = 0;
    const auto run_tasks = [&](char** /*data*/, const int64_t* /*strides*/, int64_t /*inner*/,
                               int64_t /*outer*/) {
        for (int64_t task = next++; task < tasks; task = next++) work(task);
    };
    const int threads = at::get_num_threads();
    if (tasks < 2 || threads < 2) return run_tasks(nullptr, nullptr, 0, 0);
    thread_local std::optional<at::TensorIterator> iterator;
    if (!iterator || iterator->numel() != threads)
        iterator = at::TensorIteratorConfig().add_owned_const_input(at::empty({threads}, at::kByte)).build();
    iterator->for_each(at::TensorIteratorBase::loop2d_t(run_tasks), 1);
}

int64_t rows_per_task(int64_t columns) {
    return std::max<int64_t>(1, 16384 / columns);
}

void for_each_row_range(const at::Tensor& matrix, c10::function_ref<void(RowRange)> work) {
    const int64_t rows = matrix.size(0);
    const int64_t task_rows = rows_per_task(matrix.size(1));
    in_parallel((rows + task_rows - 1) / task_rows, [&](int64_t task) {
        work({task * task_rows, std::min(task_rows, rows - task * task_rows)});
    });
}

}  // namespace reins
