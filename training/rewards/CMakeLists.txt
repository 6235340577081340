reins_library(rewards
    SOURCES kinds.cpp reward.cpp reward_set.cpp rules.cpp
    LINK reins_contract
    PRIVATE_LINK reins_text fmt::fmt)
