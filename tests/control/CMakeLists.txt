reins_test(alerts SOURCES test_alerts.cpp LINK reins_control)
add_library(stand_in_nvml MODULE stand_in_nvml.cpp)
reins_test(health SOURCES test_health.cpp LINK reins_control)
add_dependencies(test_health stand_in_nvml)
target_compile_definitions(test_health PRIVATE STAND_IN_NVML="$<TARGET_FILE:stand_in_nvml>")
reins_test(stacks SOURCES test_stacks.cpp LINK reins_base Threads::Threads)

# For tests/control/test_background_saves.py.
add_library(slow_disk MODULE slow_disk.cpp)
set_target_properties(slow_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
# For tests/cli/test_installed.py.
add_library(stand_in_driver MODULE stand_in_driver.cpp)
set_target_properties(stand_in_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
