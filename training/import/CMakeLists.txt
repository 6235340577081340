reins_library(import
    SOURCES accelerate.cpp foreign_files.cpp foreign_models.cpp foreign_rewards.cpp foreign_sampling.cpp
            import.cpp script.cpp training_arguments.cpp translation.cpp trl_groups.cpp trl_offline.cpp
            trl_ppo.cpp trlx.cpp
    LINK reins_contract
    PRIVATE_LINK reins_data reins_libraries fmt::fmt)
set_target_properties(reins_import PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
