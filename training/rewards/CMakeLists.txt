reins_library(rewards
    SOURCES answer_column.cpp captures.cpp classifier_text.cpp final_answer.cpp kinds.cpp math_answer.cpp
            math_reward.cpp python_reward.cpp python_worker.cpp reward.cpp reward_set.cpp rules.cpp
    LINK reins_contract reins_hub reins_text
    PRIVATE_LINK fmt::fmt PkgConfig::PCRE2)
