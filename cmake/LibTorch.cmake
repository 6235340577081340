# Imports LibTorch as reins::torch, and its CUDA half as reins::torch_cuda where it has one.
# TorchConfig.cmake is not used: it asks for a CUDA toolkit that the wheel does not need.

set(REINS_LIBTORCH "$ENV{REINS_LIBTORCH}" CACHE PATH "A LibTorch folder with include/ and lib/; empty takes the pinned one")
set(torch_root "${REINS_LIBTORCH}")
if(NOT torch_root)
    file(GLOB torch_root "${REINS_PYTHON_ENVIRONMENT}/lib/python3*/site-packages/torch")
endif()
if(NOT EXISTS "${torch_root}/lib/libtorch_cpu.so")
    message(FATAL_ERROR "LibTorch was not found. Run packaging/build.sh, or set REINS_LIBTORCH to its folder.")
endif()

set(torch_version_header ${torch_root}/include/torch/headeronly/version.h)
if(NOT EXISTS ${torch_version_header})
    set(torch_version_header ${torch_root}/include/torch/csrc/api/include/torch/version.h)
endif()
file(STRINGS ${torch_version_header} torch_version REGEX "^#define TORCH_VERSION_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" torch_version "${torch_version}")
list(JOIN torch_version . REINS_TORCH_VERSION)
list(APPEND REINS_WHEEL_FOLDERS ${torch_root}/lib)

# LibTorch's Gloo header includes Gloo's own, which it does not ship. They are included, never linked.
find_path(GLOO_INCLUDE_DIR gloo/algorithm.h HINTS ${torch_root}/include)
if(NOT GLOO_INCLUDE_DIR)
    message(FATAL_ERROR "Gloo's headers were not found. Install libgloo-dev, or run packaging/build.sh.")
endif()

# LibTorch's include folder has its own fmt, so these targets take that one, as headers.
add_library(reins::torch INTERFACE IMPORTED)
target_include_directories(reins::torch INTERFACE
    ${torch_root}/include ${torch_root}/include/torch/csrc/api/include ${GLOO_INCLUDE_DIR})
target_compile_definitions(reins::torch INTERFACE USE_DISTRIBUTED USE_C10D_GLOO FMT_HEADER_ONLY)
target_link_libraries(reins::torch INTERFACE ${torch_root}/lib/libtorch_cpu.so ${torch_root}/lib/libc10.so)
target_link_options(reins::torch INTERFACE LINKER:--allow-shlib-undefined)

if(EXISTS "${torch_root}/lib/libtorch_cuda.so")
    file(GLOB nvidia_includes "${torch_root}/../nvidia/*/include" "${torch_root}/../nvidia/*/include/cccl")
    find_path(CUDA_INCLUDE_DIR cuda_runtime_api.h HINTS ${nvidia_includes} PATHS /usr/local/cuda/include)
    find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${nvidia_includes} PATHS /usr/local/cuda/include)
    if(NOT CUDA_INCLUDE_DIR OR NOT NCCL_INCLUDE_DIR)
        message(FATAL_ERROR "This LibTorch has CUDA, but the CUDA or NCCL headers were not found. "
                            "Set CUDA_INCLUDE_DIR and NCCL_INCLUDE_DIR.")
    endif()
    file(STRINGS ${CUDA_INCLUDE_DIR}/cuda_runtime_api.h cuda_version REGEX "^#define CUDART_VERSION")
    string(REGEX MATCH "[0-9]+" REINS_CUDA_VERSION "${cuda_version}")

    add_library(reins::torch_cuda INTERFACE IMPORTED)
    target_include_directories(reins::torch_cuda INTERFACE ${nvidia_includes} ${CUDA_INCLUDE_DIR} ${NCCL_INCLUDE_DIR})
    target_compile_definitions(reins::torch_cuda INTERFACE USE_C10D_NCCL USE_CUDA USE_NCCL)
    target_link_libraries(reins::torch_cuda INTERFACE ${torch_root}/lib/libtorch_cuda.so ${torch_root}/lib/libc10_cuda.so)
endif()
