reins_library(rewards
    SOURCES reward.cpp rules.cpp
    LINK reins_contract
    PRIVATE_LINK reins_text fmt::fmt)
