#include "engine/trainer/commands/kernel_commands.h"

#include <iostream>

#include "engine/backends/comparison.h"
#include "engine/backends/cuda/attention_timing.h"
#include "engine/backends/cuda/runtime.h"
#include "engine/models/weights.h"

namespace reins {
namespace {

ComparisonShapes requested_shapes(const Json& request) {
    const at::Device device(request.at("device").get<std::string>());
    if (device.is_cuda()) cuda_runtime().select(device);
    return {device,
            parse_dtype(request.at("precision")),
            request.at("hidden_size"),
            request.at("intermediate_size"),
            request.at("heads"),
            request.at("key_value_heads"),
            request.at("head_dim"),
            request.at("vocabulary"),
            request.value("window", 0)};
}

}  // namespace

bool print_comparisons(const Json& request) {
    const ComparisonShapes shapes = requested_shapes(request);
    bool all_agree = true;
    for (const Comparison& comparison : compare_with_reference(
             shapes.device.is_cuda() ? cuda_backend() : default_backend(shapes.device), shapes)) {
        std::cout << Json{{"name", comparison.name},
                          {"error", number_to_json(comparison.error)},
                          {"bound", comparison.tolerance}}
                  << '\n';
        all_agree = all_agree && comparison.agrees();
    }
    return all_agree;
}

void print_attention_seconds(const Json& request) {
    const auto [paged, flash] =
        time_decode_attention(requested_shapes(request), request.at("rows"), request.at("tokens"));
    std::cout << Json{{"own_seconds", paged}, {"flash_seconds", flash}} << '\n';
}

}  // namespace reins
