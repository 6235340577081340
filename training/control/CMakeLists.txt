reins_layer(control USES rewards PRIVATE_LINK fmt::fmt OpenSSL::Crypto ${CMAKE_DL_LIBS})
target_compile_definitions(reins_control PRIVATE
    REINS_VERSION="${PROJECT_VERSION}" REINS_CUDA_VERSION=${REINS_CUDA_VERSION})
