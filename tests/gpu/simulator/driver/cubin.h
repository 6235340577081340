// Reads the kernel metadata of a cubin. Its machine code never runs.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

namespace reins::simulator {

struct CubinKernel {
    size_t argument_bytes = 0;
    std::optional<unsigned> max_threads;  // from __launch_bounds__
};

struct Cubin {
    int capability = 0;  // 90 for sm_90
    std::map<std::string, CubinKernel> kernels;
};

// Returns nothing if `image` is not a cubin. As in the driver API, the size comes from the image itself.
std::optional<Cubin> read_cubin(const void* image);

}  // namespace reins::simulator
