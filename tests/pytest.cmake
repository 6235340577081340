# Two CTest tests for each folder with Python tests: pytest_FOLDER, which has the label `quick`, and
# pytest_FOLDER_slow, with the tests marked `slow`. packaging/test.sh installs what they need.
function(reins_pytest name folder marks)
    # The packages are installed without bytecode, and compiling torch again would cost each suite seconds.
    add_test(NAME ${name}
        COMMAND ${REINS_PYTHON_ENVIRONMENT}/bin/python -X pycache_prefix=${CMAKE_BINARY_DIR}/pycache
            -m pytest -q -m ${marks} tests/${folder}
        WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    # Two suites run at once, so idle OpenMP threads must not spin. pytest exits with 5 if it selects no test.
    set_tests_properties(${name} PROPERTIES TIMEOUT 2700 SKIP_RETURN_CODE 5
        ENVIRONMENT "REINS_BIN=${CMAKE_BINARY_DIR}/bin;OMP_WAIT_POLICY=passive")
endfunction()

file(GLOB_RECURSE python_folders RELATIVE ${CMAKE_CURRENT_LIST_DIR} CONFIGURE_DEPENDS
    ${CMAKE_CURRENT_LIST_DIR}/test_*.py)
list(TRANSFORM python_folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES python_folders)
foreach(folder ${python_folders})
    reins_pytest(pytest_${folder} ${folder} "not slow")
    set_tests_properties(pytest_${folder} PROPERTIES LABELS quick)
    reins_pytest(pytest_${folder}_slow ${folder} slow)
endforeach()

# These time heartbeats and stragglers. The GPU tests also need the memory.
set_tests_properties(pytest_control_slow pytest_python_slow pytest_gpu_slow PROPERTIES RUN_SERIAL ON)
