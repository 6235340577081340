reins_library(checkpoint
    SOURCES checkpoint.cpp export.cpp export_weights.cpp file_copy.cpp matrix_merge.cpp retention.cpp
    LINK reins_contract reins_hub
    PRIVATE_LINK fmt::fmt)
