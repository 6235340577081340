reins_library(checkpoint
    SOURCES checkpoint.cpp export.cpp
    LINK reins_contract reins_hub
    PRIVATE_LINK fmt::fmt)
