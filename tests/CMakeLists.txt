foreach(folder schema formats assets rewards control)
    add_subdirectory(${folder})
endforeach()
if(REINS_GUI)
    add_subdirectory(app)
    add_subdirectory(bench)
    add_subdirectory(ui)
endif()

if(REINS_RANK)
    add_subdirectory(gpu)
    add_subdirectory(engine)
    # These drive the real programs. packaging/test.sh installs what they need.
    foreach(folder schema formats assets rewards engine control analysis cli python gpu)
        add_test(NAME pytest_${folder}
            COMMAND ${REINS_PYTHON_ENVIRONMENT}/bin/python -B -m pytest -q tests/${folder}
            WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
        set_tests_properties(pytest_${folder} PROPERTIES TIMEOUT 2700 ENVIRONMENT REINS_BIN=${CMAKE_BINARY_DIR}/bin)
    endforeach()
endif()
