set(training ${PROJECT_SOURCE_DIR}/training)
# The supervisor's two parsers come alone, since the rest of it would only lengthen the instrumented build.
add_library(fuzz_targets STATIC targets.cpp file_targets.cpp socket_target.cpp text_targets.cpp weight_targets.cpp
    ${training}/supervisor/channel.cpp ${training}/supervisor/socket_server.cpp)
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzz_targets PUBLIC reins_contract reins_jinja reins_text
    PRIVATE reins_data reins_hub reins_import reins_rewards fmt::fmt)
set_target_properties(fuzz_targets PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# The ordinary build compiles this too, so that it cannot fall behind.
add_library(fuzz_entry OBJECT fuzzer.cpp)
target_link_libraries(fuzz_entry PUBLIC fuzz_targets)

if(REINS_FUZZ)
    # Of hub and rewards, only the parsers are worth their time in the compiler.
    foreach(plain fuzz_entry reins_hub reins_rewards reins-parquet)
        target_compile_options(${plain} PRIVATE -O0 -fno-sanitize=all)
    endforeach()
    set(parsers hub/dataset_splits.cpp hub/pickle.cpp hub/safetensors.cpp hub/torch_weights.cpp hub/zip_archive.cpp
        rewards/captures.cpp rewards/final_answer.cpp rewards/math_answer.cpp)
    list(TRANSFORM parsers PREPEND ${training}/)
    set_source_files_properties(${parsers} TARGET_DIRECTORY reins_hub reins_rewards
        PROPERTIES COMPILE_OPTIONS "-O1;${REINS_SANITIZERS}")
    reins_program(reins-fuzz LINK fuzz_entry)
    target_link_options(reins-fuzz PRIVATE -fsanitize=fuzzer)
else()
    target_compile_options(fuzz_targets PRIVATE -O0)
    reins_test(fuzz SOURCES test_fuzz.cpp LINK fuzz_targets)
endif()
