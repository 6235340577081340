if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    reins_library(kernels SOURCES attention.cpp elementwise.cpp multiply.cpp processor.cpp softmax.cpp)
    # An unoptimized build of these would be slower than LibTorch's.
    target_compile_options(reins_kernels PRIVATE -O2)
else()
    reins_library(kernels SOURCES none.cpp)
endif()
