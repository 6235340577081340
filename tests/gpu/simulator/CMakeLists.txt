# Simulated GPUs: replacements for libcuda, NVML and libreins-cuda.so.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/simulated-gpu)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})

set(kernel_folder ${PROJECT_SOURCE_DIR}/training/engine/backends/cuda/kernels)
file(GLOB kernel_includes RELATIVE ${kernel_folder} CONFIGURE_DEPENDS ${kernel_folder}/*.cu)
list(TRANSFORM kernel_includes REPLACE ".+" "#include <\\0>\n")
list(JOIN kernel_includes "" kernel_includes)
file(CONFIGURE OUTPUT kernel_sources.h CONTENT "${kernel_includes}")

# The sanitizers only insert hook calls, which driver/kernel_memory.cpp implements.
add_library(simulated_kernels OBJECT driver/host_kernels.cpp)
target_include_directories(simulated_kernels SYSTEM PRIVATE ${kernel_folder} ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(simulated_kernels PRIVATE -O2 -fno-math-errno -fno-strict-aliasing
    -fsanitize=thread,alignment,bounds -Wno-unknown-pragmas)

# `reins` loads it too, so it must not link LibTorch.
add_library(simulated_driver SHARED
    driver/cubin.cpp driver/device.cpp driver/driver_api.cpp driver/fibers.cpp driver/kernel_memory.cpp
    driver/launch.cpp driver/memory.cpp driver/nan_bytes.cpp driver/settings.cpp driver/streams.cpp
    driver/transfers.cpp driver/work.cpp)
target_include_directories(simulated_driver INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(simulated_driver PRIVATE simulated_kernels Threads::Threads)
# The fibers' stacks would not match a shadow stack.
target_compile_options(simulated_driver PRIVATE -O2 -fno-semantic-interposition -fcf-protection=none)
target_link_options(simulated_driver PRIVATE LINKER:-Bsymbolic-functions LINKER:--no-undefined)
set_target_properties(simulated_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)

add_library(simulated_nvml SHARED driver/nvml.cpp driver/settings.cpp)
set_target_properties(simulated_nvml PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1)

add_library(simulated_module MODULE
    module/copies.cpp module/dense_attention.cpp module/device_hooks.cpp module/fallback.cpp
    module/flash_attention.cpp module/nccl_group.cpp module/operator_costs.cpp module/matmul.cpp
    module/rms_norm.cpp module/runtime.cpp module/tensors.cpp)
target_include_directories(simulated_module PRIVATE ${PROJECT_SOURCE_DIR}/training)
target_link_libraries(simulated_module PRIVATE simulated_driver reins::torch)
# LibTorch's kernels do the arithmetic, so compiling quickly matters more.
target_compile_options(simulated_module PRIVATE -Og)
set_target_properties(simulated_module PROPERTIES OUTPUT_NAME reins-cuda)

set_target_properties(simulated_driver simulated_nvml simulated_module
    PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_custom_target(simulated_gpu DEPENDS simulated_driver simulated_nvml simulated_module)
