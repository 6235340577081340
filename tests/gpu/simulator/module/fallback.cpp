// The fallback for operators without their own file: runs LibTorch's CPU kernel on host aliases of the
// tensors.
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include "driver/device.h"
#include "module/operator_costs.h"
#include "module/tensors.h"

namespace reins::simulator {
namespace {

using torch::jit::Stack;

constexpr c10::DispatchKeySet kCpuKeys(c10::DispatchKey::CPU);

// Applies `change` to each defined tensor in `value`.
c10::IValue map_tensors(const c10::IValue& value,
                        const std::function<at::Tensor(const at::Tensor&)>& change) {
    const auto changed = [&](const at::Tensor& tensor) { return tensor.defined() ? change(tensor) : tensor; };
    if (value.isTensor()) return changed(value.toTensor());
    if (value.isTensorList()) {
        Tensors list = value.toTensorVector();
        std::ranges::transform(list, list.begin(), changed);
        return list;
    }
    if (value.isOptionalTensorList()) {
        c10::List<std::optional<at::Tensor>> list;
        for (const auto& tensor : value.toOptionalTensorVector())
            list.push_back(tensor ? std::optional(changed(*tensor)) : std::nullopt);
        return list;
    }
    return value;
}

Tensors tensors_in(const c10::IValue& value) {
    Tensors tensors;
    map_tensors(value, [&](const at::Tensor& tensor) { return tensors.emplace_back(tensor); });
    return tensors;
}

bool is_written(const c10::Argument& argument) {
    return argument.alias_info() != nullptr && argument.alias_info()->isWrite();
}

// A zero-dimensional CPU tensor is passed to the kernel by value, so a graph captures its value.
at::Tensor copy_scalar(const at::Tensor& scalar) {
    at::Tensor copy = scalar.clone();
    if (scalar.unsafeGetTensorImpl()->is_wrapped_number())
        copy.unsafeGetTensorImpl()->set_wrapped_number(true);
    return copy;
}

// One operator call, with the dispatcher's arguments and their host aliases for the CPU kernel.
class Call {
public:
    Call(const c10::OperatorHandle& op, Stack arguments)
        : op_(op), schema_(op.schema()), arguments_(std::move(arguments)) {
        HostAliases aliases;
        for (size_t index = 0; index < arguments_.size(); ++index) {
            const c10::IValue& value = arguments_[index];
            const bool is_write = is_written(schema_.arguments()[index]);
            if (value.isGenerator())
                throw Misuse("wrong device: " + schema_.name() + " got a CPU generator.");
            if (value.isDevice()) {
                require_selected(value.toDevice().has_index() ? value.toDevice().index() : current_device());
                host_.emplace_back(at::Device(at::kCPU));
                continue;
            }
            host_.push_back(map_tensors(value, [&](const at::Tensor& tensor) {
                const bool may_be_on_cpu =
                    value.isOptionalTensorList() || (value.isTensor() && tensor.dim() == 0 && !is_write);
                if (!may_be_on_cpu) require_on_device(tensor, schema_.name());
                add_span(spans_, tensor, is_write);
                // An empty `out` may yet be resized.
                has_new_results_ = has_new_results_ || (is_write && tensor.numel() == 0);
                return tensor.is_cuda() ? aliases(tensor) : copy_scalar(tensor);
            }));
        }
        for (const c10::Argument& result : schema_.returns()) {
            if (result.alias_info() != nullptr && !is_written(result))
                throw Misuse("the view " + schema_.name() + " is not simulated.");
            has_new_results_ = has_new_results_ || result.alias_info() == nullptr;
        }
    }

    // Returns the results on the device.
    Stack submit_call() {
        const bool waits = makes_host_wait(schema_, arguments_);
        if (waits) refuse_in_capture("a host wait (" + schema_.name() + ")");
        Work work{schema_.name(), launches_of(schema_, arguments_), spans_};
        Stack results;
        if (has_new_results_ && capturing_pool() == nullptr) {
            work.run = [&](Tick, std::vector<Span>& spans) {
                const Stack computed = run_on_host(op_, host_);
                results = allocate_results(computed, spans);
                copy_results(computed, destinations_);
            };
        } else {
            results = allocate_results(has_new_results_ ? dry_run_results() : Stack(), work.spans);
            work.run = [op = op_, host = host_, destinations = destinations_](Tick, std::vector<Span>&) {
                copy_results(run_on_host(op, host), destinations);
            };
        }
        const bool has_elements = !spans_.empty() || has_new_results_;
        if (has_elements) submit(std::move(work));
        if (waits) synchronize(clock_of(current_stream()), schema_.name());
        return results;
    }

private:
    // For each result, the host aliases of the new device tensors that receive it.
    using Destinations = std::vector<Tensors>;

    static Stack run_on_host(const c10::OperatorHandle& op, Stack stack) {
        const at::AutoDispatchBelowADInplaceOrView no_autograd;
        op.redispatchBoxed(kCpuKeys, &stack);
        return stack;
    }

    static void copy_results(const Stack& computed, const Destinations& destinations) {
        const at::AutoDispatchBelowADInplaceOrView no_autograd;
        for (size_t result = 0; result < destinations.size(); ++result) {
            if (destinations[result].empty()) continue;
            const Tensors sources = tensors_in(computed[result]);
            for (size_t index = 0; index < sources.size(); ++index)
                destinations[result][index].copy_(sources[index]);
        }
    }

    // A capture needs the results' shapes, but must neither change the inputs nor trust their values. So the
    // operator does a dry run, with zeros for indices and scratch tensors for its outputs.
    Stack dry_run_results() const {
        Stack dry_run;
        for (size_t index = 0; index < host_.size(); ++index) {
            const bool is_write = is_written(schema_.arguments()[index]);
            dry_run.push_back(map_tensors(host_[index], [&](const at::Tensor& tensor) {
                const bool is_kept = !is_write && (tensor.is_floating_point() ||
                                                   tensor.unsafeGetTensorImpl()->is_wrapped_number());
                return is_kept ? tensor : at::zeros_like(tensor);
            }));
        }
        return run_on_host(op_, dry_run);
    }

    const c10::IValue& argument_returned_as(const c10::Argument& result) const {
        const auto argument = std::ranges::find_if(schema_.arguments(), [&](const c10::Argument& candidate) {
            return candidate.alias_info() != nullptr && *candidate.alias_info() == *result.alias_info();
        });
        return arguments_.at(argument - schema_.arguments().begin());
    }

    // Allocates device tensors for `computed`, which is empty if the operator returns no new tensor.
    Stack allocate_results(const Stack& computed, std::vector<Span>& spans) {
        Stack results;
        HostAliases aliases;
        for (size_t index = 0; index < schema_.returns().size(); ++index) {
            Tensors& destinations = destinations_.emplace_back();
            const auto fill_later = [&](const at::Tensor& tensor) {
                add_span(spans, tensor, true);
                destinations.push_back(aliases(tensor));
                return tensor;
            };
            const c10::Argument& result = schema_.returns()[index];
            if (result.alias_info() == nullptr) {
                results.push_back(map_tensors(computed[index], [&](const at::Tensor& host) {
                    return fill_later(empty_on_device_like(host));
                }));
                continue;
            }
            const at::Tensor& out = results.emplace_back(argument_returned_as(result)).toTensor();
            if (out.numel() == 0) fill_later(out.resize_(computed[index].toTensor().sizes()));
        }
        return results;
    }

    c10::OperatorHandle op_;
    const c10::FunctionSchema& schema_;
    Stack arguments_;
    Stack host_;
    std::vector<Span> spans_;
    bool has_new_results_ = false;
    Destinations destinations_;
};

void run_by_fallback(const c10::OperatorHandle& op, Stack* stack) {
    const at::AutoDispatchBelowADInplaceOrView no_autograd;
    const c10::FunctionSchema& schema = op.schema();
    const size_t count = schema.arguments().size();
    Stack arguments(stack->end() - static_cast<ptrdiff_t>(count), stack->end());
    if (is_multi_tensor(schema) && !lists_are_alike(schema, arguments)) {
        TORCH_CHECK(schema.name().starts_with("aten::_foreach_"),
                    "params, grads, exp_avgs, and exp_avg_sqs must have same dtype, device, and layout");
        // The CPU kernel loops over the tensors.
        return op.redispatchBoxed(kCpuKeys, stack);
    }
    torch::jit::drop(*stack, count);
    for (c10::IValue& result : Call(op, std::move(arguments)).submit_call())
        stack->push_back(std::move(result));
}

torch::CppFunction fallback_kernel() {
    return torch::CppFunction::makeFromBoxedFunction<&run_by_fallback>();
}

TORCH_LIBRARY_IMPL(_, CUDA, library) {
    library.fallback(fallback_kernel());
}

// CUDA has one kernel for each of these, where the fallback would get a composite's several.
TORCH_LIBRARY_IMPL(aten, CUDA, library) {
    for (const char* name :
         {"native_layer_norm", "split_with_sizes_copy.out", "_chunk_cat", "_chunk_cat.out", "index.Tensor"})
        library.impl(name, fallback_kernel());
    for (const c10::OperatorName& op : c10::Dispatcher::singleton().getAllOpNames()) {
        if (op.name.starts_with("aten::_foreach_") && !op.overload_name.ends_with("out"))
            library.impl(c10::toString(op).c_str(), fallback_kernel());
    }
}

}  // namespace
}  // namespace reins::simulator
