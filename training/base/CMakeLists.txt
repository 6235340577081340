reins_layer(base
    LINK nlohmann_json::nlohmann_json Threads::Threads
    PRIVATE_LINK fmt::fmt yaml-cpp PkgConfig::LIBDW PkgConfig::UTF8PROC ${CMAKE_DL_LIBS})
target_compile_definitions(reins_base PRIVATE REINS_CUDA_VERSION=${REINS_CUDA_VERSION}
    REINS_TORCH_VERSION="${REINS_TORCH_VERSION}" REINS_ARROW_VERSION="${REINS_ARROW_VERSION}"
    REINS_MATH_VERIFY_VERSION="${REINS_MATH_VERIFY_VERSION}")
