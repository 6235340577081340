// What an ordinary operator costs on real CUDA: its kernel launches, and whether it synchronizes with the
// host.
#pragma once

#include <ATen/core/function_schema.h>
#include <ATen/core/stack.h>

namespace reins::simulator {

// True, for example, if the size of the result depends on the data.
bool makes_host_wait(const c10::FunctionSchema& schema, const torch::jit::Stack& arguments);

// The foreach operators and the fused optimizers, which process many tensors per launch.
bool is_multi_tensor(const c10::FunctionSchema& schema);
// Whether the lists agree in device, dtype and layout. If not, each tensor gets its own launch.
bool lists_are_alike(const c10::FunctionSchema& schema, const torch::jit::Stack& arguments);

// 1 for an operator that is not multi-tensor, although CUDA takes several launches for a sort or a scan.
int launches_of(const c10::FunctionSchema& schema, const torch::jit::Stack& arguments);

}  // namespace reins::simulator
