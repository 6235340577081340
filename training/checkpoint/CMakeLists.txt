reins_library(checkpoint
    SOURCES checkpoint.cpp export.cpp export_weights.cpp matrix_merge.cpp
    LINK reins_contract reins_hub
    PRIVATE_LINK fmt::fmt)
