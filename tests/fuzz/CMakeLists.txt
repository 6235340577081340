set(training ${PROJECT_SOURCE_DIR}/training)
add_library(fuzz_targets STATIC targets.cpp file_targets.cpp socket_target.cpp text_targets.cpp weight_targets.cpp)
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzz_targets PUBLIC reins_formats PRIVATE reins_cli)
set_target_properties(fuzz_targets PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# The ordinary build compiles this too, so that it cannot fall behind.
add_library(fuzz_entry OBJECT fuzzer.cpp)
target_link_libraries(fuzz_entry PUBLIC fuzz_targets)

if(REINS_FUZZ)
    # In these layers only the parsers are worth the compile time of the sanitizers.
    set(plain_layers reins_assets reins_rewards reins_control reins_analysis reins_cli)
    foreach(plain fuzz_entry reins-parquet ${plain_layers})
        target_compile_options(${plain} PRIVATE -O0 -fno-sanitize=all)
    endforeach()
    file(GLOB parsers ${training}/assets/datasets/*.cpp ${training}/assets/hub/dataset_splits.cpp
        ${training}/rewards/captures.cpp ${training}/rewards/math/*_answer.cpp
        ${training}/control/records/socket_server.cpp ${training}/cli/import/*.cpp)
    set_source_files_properties(${parsers} TARGET_DIRECTORY ${plain_layers}
        PROPERTIES COMPILE_OPTIONS "-O1;${REINS_SANITIZERS}")
    reins_program(reins-fuzz LINK fuzz_entry)
    target_link_options(reins-fuzz PRIVATE -fsanitize=fuzzer)
else()
    target_compile_options(fuzz_targets PRIVATE -O0)
    reins_test(fuzz EXCLUDE "(targets?|fuzzer)\\.cpp$" LINK fuzz_targets)
endif()
