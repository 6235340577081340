reins_program(reins-parquet SOURCES main.cpp LINK reins::arrow nlohmann_json::nlohmann_json)
target_include_directories(reins-parquet PRIVATE ${PROJECT_SOURCE_DIR}/training)
