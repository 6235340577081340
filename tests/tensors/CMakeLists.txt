reins_test(tensors SOURCES test_tensors.cpp LINK reins_algorithms reins_distributed reins_generation)
# LibTorch has members named `slots`.
target_compile_definitions(test_tensors PRIVATE QT_NO_KEYWORDS)
