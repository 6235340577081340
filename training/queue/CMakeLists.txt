reins_library(queue
    SOURCES entries.cpp occupancy.cpp sweep.cpp turn.cpp waiters.cpp
    LINK reins_contract
    PRIVATE_LINK reins_preflight reins_vitals fmt::fmt)
