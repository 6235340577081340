reins_library(libraries
    SOURCES child_process.cpp libraries.cpp math_verify.cpp private_environment.cpp
    LINK reins_contract
    PRIVATE_LINK fmt::fmt)
target_compile_definitions(reins_libraries PRIVATE REINS_CUDA_VERSION=${REINS_CUDA_VERSION}
    REINS_TORCH_VERSION="${REINS_TORCH_VERSION}" REINS_ARROW_VERSION="${REINS_ARROW_VERSION}"
    REINS_MATH_VERIFY_VERSION="${REINS_MATH_VERIFY_VERSION}")
