reins_layer(kernels USES schema EXCLUDE "^vectors/")
# Unoptimized, these kernels would be slower than LibTorch's.
target_compile_options(reins_kernels PRIVATE -O2)

# The same sources, once for each instruction set.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    file(GLOB vector_sources CONFIGURE_DEPENDS vectors/*.cpp)
    foreach(instructions avx2 avx512)
        add_library(reins_${instructions} STATIC ${vector_sources})
        set_target_properties(reins_${instructions} PROPERTIES UNITY_BUILD ON)
        target_include_directories(reins_${instructions} PRIVATE ${PROJECT_SOURCE_DIR}/training)
        target_compile_options(reins_${instructions} PRIVATE -O2)
        target_compile_definitions(reins_${instructions} PRIVATE REINS_INSTRUCTIONS=${instructions}
            REINS_INSTRUCTIONS_HEADER="engine/backends/cpu/kernels/vectors/${instructions}.h")
        target_link_libraries(reins_kernels PRIVATE reins_${instructions})
    endforeach()
endif()
