reins_library(rewards
    SOURCES classifier_text.cpp kinds.cpp reward.cpp reward_set.cpp rules.cpp
    LINK reins_contract reins_hub reins_text
    PRIVATE_LINK fmt::fmt)
