reins_program(reins
    SOURCES alerts.cpp check.cpp doctor.cpp manual.cpp import.cpp set.cpp
            listing.cpp trash.cpp
            control.cpp data.cpp eval.cpp fetch.cpp main.cpp probes.cpp reference.cpp runs.cpp start.cpp stored_config.cpp
            terminal.cpp tokenize.cpp
            dry_run.cpp pickers.cpp queue.cpp
            rescore.cpp sample_choice.cpp samples.cpp
    LINK reins_checkpoint reins_data reins_doctor reins_import reins_index reins_follow reins_remote
         reins_preflight reins_queue reins_supervisor reins_text reins_vitals CLI11::CLI11 fmt::fmt)
target_compile_definitions(reins PRIVATE REINS_VERSION="${PROJECT_VERSION}")
