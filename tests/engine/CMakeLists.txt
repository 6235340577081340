reins_test(tensors SOURCES backend_test.h rollout_test.h test_tensors.cpp
    LINK reins_algorithms reins_distributed reins_rollout)
# LibTorch has members named `slots`.
target_compile_definitions(test_tensors PRIVATE QT_NO_KEYWORDS)
# The backends of other processors.
foreach(kernels avx2 libtorch)
    add_test(NAME tensors_${kernels} COMMAND test_tensors)
    set_tests_properties(tensors_${kernels} PROPERTIES TIMEOUT 600
        ENVIRONMENT "REINS_KERNELS=${kernels};QTEST_DISABLE_STACK_DUMP=1")
endforeach()

reins_test(failures SOURCES test_failures.cpp LINK reins_trainer)

# tests/control/test_diagnosis.py runs it in place of reins-rank.
add_executable(enqueuing_rank enqueuing_rank.cpp)
target_link_libraries(enqueuing_rank PRIVATE reins_trainer)
target_compile_options(enqueuing_rank PRIVATE -O0)
set_target_properties(enqueuing_rank PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
