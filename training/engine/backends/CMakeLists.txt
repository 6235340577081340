# NVRTC compiles the kernels at run time, so their source is embedded.
file(GLOB kernel_files CONFIGURE_DEPENDS cuda/kernels/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernel_files})
set(kernel_sources "")
foreach(file ${kernel_files})
    cmake_path(GET file FILENAME name)
    file(READ ${file} text)
    string(APPEND kernel_sources "SourceFile{\"${name}\", R\"source(${text})source\"},\n")
endforeach()
file(CONFIGURE OUTPUT kernel_sources.inc CONTENT "@kernel_sources@" @ONLY)

add_subdirectory(cpu/kernels)
reins_layer(backends
    USES kernels formats
    LINK reins::torch ${CMAKE_DL_LIBS}
    EXCLUDE "^cpu/kernels/|^cuda/torch_runtime")
target_include_directories(reins_backends PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

if(TARGET reins::torch_cuda)
    add_library(reins-cuda MODULE cuda/torch_runtime.cpp)
    target_include_directories(reins-cuda PRIVATE ${PROJECT_SOURCE_DIR}/training)
    target_link_libraries(reins-cuda PRIVATE reins::torch reins::torch_cuda)
    set_target_properties(reins-cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/reins)
endif()
