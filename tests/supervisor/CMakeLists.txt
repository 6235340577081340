add_library(stand_in_nvml MODULE stand_in_nvml.cpp)
reins_test(health SOURCES test_health.cpp LINK reins_supervisor reins_vitals)
add_dependencies(test_health stand_in_nvml)
target_compile_definitions(test_health PRIVATE STAND_IN_NVML="$<TARGET_FILE:stand_in_nvml>")
