reins_library(contract
    SOURCES backend_rules.cpp
            config.cpp config_file.cpp config_resolve.cpp config_schema.cpp eval_sets.cpp files.cpp json.cpp launcher.cpp
            lines.cpp live_settings.cpp metrics.cpp migration.cpp mismatch.cpp permissions.cpp problem.cpp process.cpp protocol.cpp pulse.cpp python_sources.cpp
            rank_protocol.cpp records.cpp requests.cpp run_folder.cpp run_holder.cpp run_plan.cpp settings.cpp
            settings_table.cpp status.cpp text_template.cpp document_file.cpp encoding.cpp
            finished_run.cpp host_paths.cpp hosts.cpp
            run_summary.cpp watched_run.cpp
    LINK nlohmann_json::nlohmann_json
    PRIVATE_LINK fmt::fmt yaml-cpp)
