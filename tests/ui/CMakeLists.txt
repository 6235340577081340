reins_test(ui
    SOURCES alerts_test.cpp curves_test.cpp editor_test.cpp form_test.cpp inspect_test.cpp live_run_test.cpp
            main.cpp run_list_test.cpp run_view_test.cpp search_test.cpp
    LINK reins_ui QCustomPlotQt6::QCustomPlotQt6)
target_compile_definitions(test_ui PRIVATE REINS_TEST_PYTHON="${REINS_PYTHON_ENVIRONMENT}/bin/python")
foreach(program reins reins-rank)
    if(TARGET ${program})
        add_dependencies(test_ui ${program})
    endif()
endforeach()

# packaging/test.sh unpacks an sshd beside the Python environment where the machine has none.
reins_test(remote SOURCES remote_test.cpp LINK reins_ui Qt6::Network)
cmake_path(GET REINS_PYTHON_ENVIRONMENT PARENT_PATH reins_cache)
target_compile_definitions(test_remote PRIVATE REINS_UNPACKED_SSHD="${reins_cache}/sshd/usr/sbin/sshd")
add_dependencies(test_remote reins)
