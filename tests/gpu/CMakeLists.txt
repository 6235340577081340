# The simulator switches fibers in x86-64 assembly, and checks kernels through GCC's instrumentation.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 OR NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    return()
endif()
add_subdirectory(simulator)

# LibTorch has members named `slots`.
reins_test(gpu_simulator FOLDER gpu/simulator EXCLUDE "^(driver|module)/"
    LINK simulated_driver reins::torch ${CMAKE_DL_LIBS}
    DEFINE QT_NO_KEYWORDS SIMULATED_MODULE="$<TARGET_FILE:simulated_module>"
    NEEDS simulated_module)
target_include_directories(test_gpu_simulator PRIVATE ${PROJECT_SOURCE_DIR}/training)
