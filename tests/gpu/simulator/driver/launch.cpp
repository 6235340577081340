#include "driver/launch.h"

#include <climits>
#include <cstring>

#include "driver/device.h"
#include "driver/kernel_memory.h"
#include "driver/settings.h"
#include "driver/work.h"

namespace reins::simulator {
namespace {

void require_within(const Kernel& kernel, const char* what, Dim3 size, Dim3 limit, uint64_t max_count) {
    const uint64_t count = uint64_t{size.x} * size.y * size.z;
    if (count > 0 && count <= max_count && size.x <= limit.x && size.y <= limit.y && size.z <= limit.z)
        return;
    throw Misuse(std::string("invalid launch: kernel ") + kernel.name + " cannot have a " + what + " of (" +
                 std::to_string(size.x) + ", " + std::to_string(size.y) + ", " + std::to_string(size.z) +
                 ").");
}

bool has_injected_fault(const Kernel& kernel) {
    return has_fault("wrong-kernel") && std::strcmp(kernel.name, "activate") == 0 &&
           settings().visible.at(selected_gpu()) == settings().gpus - 1;
}

}  // namespace

const Kernel* find_host_kernel(const char* name) {
    for (const Kernel* kernel = kHostKernels; kernel->name != nullptr; ++kernel) {
        if (std::strcmp(kernel->name, name) == 0) return kernel;
    }
    return nullptr;
}

void launch_kernel(const Kernel& kernel, Dim3 grid, Dim3 block, const void* arguments, int stream) {
    require_within(kernel, "grid", grid, {INT_MAX, 65535, 65535}, UINT64_MAX);
    require_within(kernel, "block", block, {1024, 1024, 64}, kernel.max_threads);
    std::vector<uint64_t> words((kernel.argument_bytes + 7) / 8);
    std::memcpy(words.data(), arguments, kernel.argument_bytes);
    if (kernel.clear_padding != nullptr) kernel.clear_padding(words.data());
    const auto run = [=](Tick, std::vector<Span>& spans) {
        if (has_injected_fault(kernel)) return;
        spans = with_kernel_memory(words, spans, [&](const void* host_words) {
            run_grid(kernel.name, kernel.entry, host_words, grid, block);
        });
    };
    submit({kernel.name, 1, allocations_named_in(words), run}, stream);
}

}  // namespace reins::simulator
