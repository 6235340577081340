reins_library(remote
    SOURCES copies.cpp far_end.cpp host_call.cpp ssh_failures.cpp ssh_link.cpp
    LINK reins_contract
    PRIVATE_LINK reins_checkpoint reins_hub reins_libraries reins_supervisor fmt::fmt)
target_compile_definitions(reins_remote PRIVATE REINS_VERSION="${PROJECT_VERSION}")
