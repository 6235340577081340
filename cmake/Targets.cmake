# One target per layer. A layer may include only itself and the layers that it uses, directly or not.

# reins_layer(NAME [USES layers...] [LINK public...] [PRIVATE_LINK private...] [EXCLUDE regex]) makes reins_NAME
# from the sources in this folder and below it, except main.cpp.
function(reins_layer name)
    cmake_parse_arguments(ARG "" "EXCLUDE" "USES;LINK;PRIVATE_LINK" ${ARGN})
    set(target reins_${name})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
    list(FILTER sources EXCLUDE REGEX "(^|/)main\\.cpp$")
    if(ARG_EXCLUDE)
        list(FILTER sources EXCLUDE REGEX "${ARG_EXCLUDE}")
    endif()
    add_library(${target} STATIC ${sources})
    list(TRANSFORM ARG_USES PREPEND reins_)
    target_link_libraries(${target} PUBLIC ${ARG_USES} ${ARG_LINK} PRIVATE ${ARG_PRIVATE_LINK})

    # Library headers take most of the compile time, so each folder compiles as one unit.
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    foreach(source ${sources})
        cmake_path(GET source PARENT_PATH folder)
        string(MAKE_C_IDENTIFIER "${name}/${folder}" group)
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endforeach()

    # Headers are included as "base/..." under training/, and as "app/..." and "ui/..." elsewhere.
    set(include_root ${PROJECT_SOURCE_DIR}/training)
    cmake_path(IS_PREFIX include_root ${CMAKE_CURRENT_SOURCE_DIR} is_backend)
    if(NOT is_backend)
        set(include_root ${PROJECT_SOURCE_DIR})
    endif()
    target_include_directories(${target} PUBLIC ${include_root})
    cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${include_root} OUTPUT_VARIABLE allowed)
    foreach(used ${ARG_USES})
        get_target_property(inherited ${used} REINS_ALLOWED_INCLUDES)
        list(APPEND allowed ${inherited})
    endforeach()
    list(REMOVE_DUPLICATES allowed)
    set_target_properties(${target} PROPERTIES REINS_ALLOWED_INCLUDES "${allowed}")
    list(JOIN allowed "," allowed)
    add_custom_command(TARGET ${target} PRE_LINK VERBATIM
        COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR} -DALLOWED=${allowed}
                -P ${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake)
endfunction()

# reins_program(NAME SOURCES ... LINK ...) makes bin/NAME.
function(reins_program name)
    cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
    add_executable(${name} ${ARG_SOURCES})
    target_link_libraries(${name} PRIVATE ${ARG_LINK})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
endfunction()

# reins_test(NAME LINK ... [FOLDER folder] [EXCLUDE regex] [DEFINE ...] [NEEDS targets...] [SLOW regex]) makes the
# Qt Test tests/test_NAME from the sources in and below tests/NAME, if any of them is a *_test.cpp. Like the programs,
# it is one folder below the build folder, so it finds them and the resources the same way.
# Each SUBJECT_test.cpp is the CTest NAME.SUBJECT, which has the label `quick` unless SLOW matches the subject.
function(reins_test name)
    cmake_parse_arguments(ARG "" "FOLDER;EXCLUDE;SLOW" "LINK;DEFINE;NEEDS" ${ARGN})
    if(NOT ARG_FOLDER)
        set(ARG_FOLDER ${name})
    endif()
    set(folder ${PROJECT_SOURCE_DIR}/tests/${ARG_FOLDER})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.cpp)
    if(ARG_EXCLUDE)
        list(FILTER sources EXCLUDE REGEX "${ARG_EXCLUDE}")
    endif()
    list(TRANSFORM sources PREPEND ${folder}/)
    set(test_files ${sources})
    list(FILTER test_files INCLUDE REGEX "_test\\.cpp$")
    if(NOT test_files)
        return()
    endif()

    set(target test_${name})
    add_executable(${target} ${sources})
    target_link_libraries(${target} PRIVATE reins_test_main ${ARG_LINK})
    target_compile_definitions(${target} PRIVATE ${ARG_DEFINE})
    # Library headers take most of the compile time, so the binary compiles as one unit.
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
    foreach(needed ${ARG_NEEDS})
        if(TARGET ${needed})
            add_dependencies(${target} ${needed})
        endif()
    endforeach()

    set(moc_folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_moc)
    file(MAKE_DIRECTORY ${moc_folder})
    target_include_directories(${target} PRIVATE ${moc_folder})
    foreach(file ${test_files})
        string(REGEX REPLACE ".*/(.+)_test\\.cpp$" "\\1" subject ${file})
        # AUTOMOC would give moc the include paths, and it takes 4 s a file to read LibTorch's headers.
        set(moc_file ${moc_folder}/${subject}_test.moc)
        add_custom_command(OUTPUT ${moc_file} COMMAND Qt6::moc ${file} -o ${moc_file} DEPENDS ${file} VERBATIM)
        target_sources(${target} PRIVATE ${moc_file})
        add_test(NAME ${name}.${subject} COMMAND ${target} ${subject}_test.cpp)
        set_tests_properties(${name}.${subject} PROPERTIES TIMEOUT 600
            ENVIRONMENT "QT_QPA_PLATFORM=offscreen;QTEST_DISABLE_STACK_DUMP=1")
        if(NOT ARG_SLOW OR NOT subject MATCHES "${ARG_SLOW}")
            set_tests_properties(${name}.${subject} PROPERTIES LABELS quick)
        endif()
    endforeach()
endfunction()
