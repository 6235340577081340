#include "engine/trainer/backend_choice.h"

#include "engine/backends/comparison.h"
#include "engine/backends/cuda/runtime.h"
#include "schema/ranks/backend_rules.h"

namespace reins {
namespace {

constexpr const char* kPassed = "passed";
constexpr const char* kNotTried = "not tried";

// Returns kPassed, kNotTried, or the reason why the cuda backend cannot be used.
std::string test_cuda_backend(const ModelInfo& policy, at::Device device, at::ScalarType dtype) {
    if (!wants_cuda_backend(dtype == at::kBFloat16, cuda_runtime().compute_capability() >= 80))
        return kNotTried;
    int largest_window = 0;
    for (const BlockSpec& block : policy.blocks)
        largest_window = std::max(largest_window, block.attention.sliding_window);
    const ComparisonShapes shapes{device,
                                  dtype,
                                  policy.hidden_size,
                                  policy.intermediate_size,
                                  policy.num_heads,
                                  policy.num_kv_heads,
                                  policy.head_dim,
                                  policy.vocab_size,
                                  largest_window};
    try {
        for (const Comparison& comparison : compare_with_reference(cuda_backend(), shapes)) {
            if (comparison.agrees()) continue;
            return c10::str("its ", comparison.name, " differs from LibTorch's by ", comparison.error,
                            ", where ", comparison.tolerance, " is allowed");
        }
        return kPassed;
    } catch (const c10::OutOfMemoryError&) {
        throw;
    } catch (const c10::Error& error) {
        return error.what_without_backtrace();
    } catch (const std::runtime_error& error) {
        return error.what();
    }
}

BackendChoice fall_back(const std::string& reason) {
    return {&libtorch_backend(),
            "All ranks use the slower libtorch backend, since " + reason +
                ". The results are still correct. If memory runs out, lower batch.micro or "
                "generation.cache_tokens."};
}

// `outcomes` holds each rank's result of test_cuda_backend().
BackendChoice choice_after(const std::vector<std::string>& outcomes) {
    if (std::ranges::count(outcomes, kNotTried) == std::ssize(outcomes)) return {&libtorch_backend()};
    for (size_t rank = 0; rank < outcomes.size(); ++rank) {
        if (outcomes[rank] == kPassed) continue;
        if (outcomes[rank] == kNotTried)
            return fall_back(
                c10::str("rank ", rank, " has a GPU older than Ampere, or a different REINS_KERNELS"));
        std::string cause = outcomes[rank].substr(0, outcomes[rank].find('\n'));
        if (cause.ends_with('.')) cause.pop_back();
        return fall_back(c10::str("the cuda backend failed its check on rank ", rank, ": ", cause));
    }
    return {&cuda_backend()};
}

}  // namespace

BackendChoice choose_backend(const ModelInfo& policy, at::Device device, at::ScalarType dtype,
                             Collectives& collectives) {
    if (device.is_cpu()) return {&default_backend(device)};
    return choice_after(
        collectives.all_gather(test_cuda_backend(policy, device, dtype), "the choice of a backend"));
}

BackendChoice choose_backend_alone(const ModelInfo& policy, at::Device device, at::ScalarType dtype) {
    return device.is_cpu() ? BackendChoice{&default_backend(device)}
                           : choice_after({test_cuda_backend(policy, device, dtype)});
}

}  // namespace reins
