# A static library, so that a test binary's own main.cpp takes the place of this one.
add_library(reins_test_main STATIC main.cpp suite.cpp)
target_link_libraries(reins_test_main PUBLIC Qt6::Test)
target_include_directories(reins_test_main PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(reins_test_main PUBLIC REINS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(reins_test_main PUBLIC -O0)

add_subdirectory(stand_ins)

reins_test(base LINK reins_base fmt::fmt NEEDS stand_in_nvml DEFINE STAND_IN_NVML="$<TARGET_FILE:stand_in_nvml>")
reins_test(schema LINK reins_schema fmt::fmt)
reins_test(formats LINK reins_formats fmt::fmt SLOW "tokenizer_vectors")
reins_test(assets LINK reins_assets fmt::fmt PkgConfig::HTTPLIB SLOW "hub_client")
reins_test(rewards LINK reins_rewards fmt::fmt PkgConfig::HTTPLIB SLOW "math_reward|python_reward|server_retries|tool_host")
reins_test(control LINK reins_control fmt::fmt)
reins_test(analysis LINK reins_analysis fmt::fmt)
reins_test(cli LINK reins_cli SLOW "import_script")

if(REINS_GUI)
    reins_test(app LINK reins_app Qt6::DBus Qt6::Network NEEDS reins reins-rank
        SLOW "attached_run|backend_call|sample_table")
    # packaging/test.sh unpacks an sshd beside the Python environment if the machine has none.
    cmake_path(GET REINS_PYTHON_ENVIRONMENT PARENT_PATH reins_cache)
    reins_test(ui LINK reins_ui Qt6::Network QCustomPlotQt6::QCustomPlotQt6 NEEDS reins reins-rank SLOW "."
        DEFINE REINS_TEST_PYTHON="${REINS_PYTHON_ENVIRONMENT}/bin/python"
               REINS_UNPACKED_SSHD="${reins_cache}/sshd/usr/sbin/sshd")
    add_subdirectory(bench)
endif()

if(REINS_RANK)
    # LibTorch has members named `slots`.
    reins_test(engine LINK reins_trainer DEFINE QT_NO_KEYWORDS)
    # The backends that other processors get.
    foreach(kernels avx2 libtorch)
        add_test(NAME engine.with_${kernels} COMMAND test_engine)
        set_tests_properties(engine.with_${kernels} PROPERTIES TIMEOUT 600
            ENVIRONMENT "REINS_KERNELS=${kernels};QTEST_DISABLE_STACK_DUMP=1")
    endforeach()
    add_subdirectory(gpu)
    include(pytest.cmake)
endif()

foreach(check layer_includes folder_sizes)
    add_test(NAME layout.${check} COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/layout/${check}.cmake)
    set_tests_properties(layout.${check} PROPERTIES LABELS quick)
endforeach()
