# Libraries and programs that tests use in place of the real ones.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)

foreach(module slow_disk stand_in_driver stand_in_nvml)
    add_library(${module} MODULE ${module}.cpp)
endforeach()

add_executable(scripted_policy scripted_policy.cpp)
target_link_libraries(scripted_policy PRIVATE reins_rewards)
target_compile_options(scripted_policy PRIVATE -O0)

if(REINS_RANK)
    add_executable(enqueuing_rank enqueuing_rank.cpp)
    target_link_libraries(enqueuing_rank PRIVATE reins_trainer)
    target_compile_options(enqueuing_rank PRIVATE -O0)
endif()
